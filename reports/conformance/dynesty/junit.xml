<?xml version="1.0" encoding="utf-8"?>
<testsuites>
<testsuite name="Conformance of dynesty, with a least-squares fit" tests="30" failures="2" errors="0" skipped="6">
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/normal_mixture_H2_r1"><failure message="failed: gave 0.8372 for λ = 3/4, θ = 1 (+11.6%)"/></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/global_finds_the_worse_neighbour"><failure message="failed: gave 1.021 for λ = 2/3, θ = 1 (+53.2%)"/></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/lin_regular"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/lin_cross"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/lin_cusp_squared"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/lin_shear_principal_part"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/lin_orthant_difference"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/lin_coin_toss_kl"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/devinterp_1_2"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/sphere_squared"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/watanabe_three_parameter"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/quartic"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/hyperbola_corner"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/arrangement_three_lines"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/rrr_M2_N2_H1_r1"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/vandermonde_M1_N1_H2_Q2"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/arnold_A2"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/local_ignores_a_worse_neighbour"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/two_components_at_the_line"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/two_components_at_the_point"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/tiny_scale"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/rotated_cross"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="panel/answered"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="panel/reliability"></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/lin_wedge_x_below_y"><skipped message="skipped: needs support for where"/></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/dln_2_1_2_2_r0"><skipped message="skipped: over 4 variables"/></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/binomial_mixture_dirichlet_1_4"><skipped message="skipped: needs support for prior"/></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="catalogue/complex_cusp"><skipped message="skipped: needs support for complex"/></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="interval/coverage"><skipped message="skipped: the subject gives no interval"/></testcase>
<testcase classname="Conformance of dynesty, with a least-squares fit" name="interval/width"><skipped message="skipped: the subject gives no interval"/></testcase>
</testsuite>
</testsuites>
