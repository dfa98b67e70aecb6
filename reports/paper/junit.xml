<?xml version="1.0" encoding="utf-8"?>
<testsuites>
<testsuite name="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" tests="158" failures="6" errors="0" skipped="0">
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=1 N=1 Q=1"><failure message="refuted: λ = 1: the proof gives λ = 7/6, θ = 1"/></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=1 N=1 Q=2"><failure message="refuted: λ = 2/3: the proof gives λ = 1, θ = 2"/></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=1 N=1 Q=3"><failure message="refuted: λ = 1/2: the proof gives λ = 7/8, θ = 1"/></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 4, the minimum over the charts&#39; origins"><failure message="refuted: λ = 1: the proof gives λ = 1/2, θ = 1"/></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Definition 1, read literally"><failure message="refuted: λ = -1/2: the proof gives λ = 1/2, θ = 1"/></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Example 1, with B as printed"><failure message="refuted: λ = 5/3: the proof gives λ = 2, θ = 2"/></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=1 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=1 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=1 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=1 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=1 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=1 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=1 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=1 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=1 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=2 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=2 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=2 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=2 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=2 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=2 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=2 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=2 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=2 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=3 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=3 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=3 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=3 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=3 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=3 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=3 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=3 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=1 M=3 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=1 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=1 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=1 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=1 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=1 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=1 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=1 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=1 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=1 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=2 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=2 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=2 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=2 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=2 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=2 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=2 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=2 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=2 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=3 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=3 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=3 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=3 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=3 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=3 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=3 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=3 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=2 M=3 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=1 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=1 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=1 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=1 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=1 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=1 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=1 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=1 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=1 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=2 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=2 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=2 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=2 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=2 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=2 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=2 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=2 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=2 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=3 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=3 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=3 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=3 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=3 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=3 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=3 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=3 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=3 M=3 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=1 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=1 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=1 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=1 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=1 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=1 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=2 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=2 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=2 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=2 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=2 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=2 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=2 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=2 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=2 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=3 N=1 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=3 N=1 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=3 N=1 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=3 N=2 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=3 N=2 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=3 N=2 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=3 N=3 Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=3 N=3 Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 6, H=4 M=3 N=3 Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=1 H=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=1 H=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=1 H=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=1 H=4"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=1 H=5"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=1 H=6"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=2 H=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=2 H=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=2 H=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=2 H=4"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=2 H=5"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=2 H=6"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=3 H=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=3 H=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=3 H=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=3 H=4"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=3 H=5"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=1 Q=3 H=6"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=1 H=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=1 H=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=1 H=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=1 H=4"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=1 H=5"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=1 H=6"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=2 H=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=2 H=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=2 H=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=2 H=4"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=2 H=5"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=2 H=6"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=3 H=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=3 H=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=3 H=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=3 H=4"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=3 H=5"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="One input M=2 Q=3 H=6"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 5, one unit true and one at zero Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 5, one unit true and one at zero Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 5, one unit true and two at zero Q=1"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 5, one unit true and two at zero Q=2"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 5, one unit true and two at zero Q=3"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 5, the true unit with both signs reversed"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 5, two units on the true one"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 5, two idle units in a second cluster"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 5, two inputs and two outputs"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 4, the value at a chart&#39;s origin"></testcase>
<testcase classname="Audit of Aoyagi (2019), Learning Coefficient of Vandermonde Matrix-Type Singularities" name="Theorem 4, the minimum over a chart&#39;s whole exceptional set"></testcase>
</testsuite>
</testsuites>
