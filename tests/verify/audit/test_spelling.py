import pytest

from verify.claims.subject import Subject
from zeta import InputError, Problem


@pytest.mark.parametrize(
    ("held", "plain"),
    [
        (r"x^{2}y^{2}", "x^2*y^2"),
        (r"$xy^2 + z^{10}$", "x*y^2 + z^10"),
        (r"$x(x+y)^2$", "x*(x+y)^2"),
        (r"\left(x^2 - y^3\right)^2", "(x^2-y^3)^2"),
        (r"\frac12 a_{11}b_1^3 + \dfrac{x^2}{3}", "1/2*a_11*b_1^3 + x^2/3"),
        (r"\alpha\beta^2 \cdot \theta_1", "alpha*beta^2*theta_1"),
        (r"\sin^2 x + \tanh(2y)", "sin(x)^2 + tanh(2*y)"),
        (r"|x|^{3} + \sqrt[3]{y^{4}}", "abs(x)^3 + (y^4)^(1/3)"),
        (r"e^{-x} - 1", "exp(-x) - 1"),
        (r"\operatorname{relu}(x)\,y", "relu(x)*y"),
        ("x_(1,2)^2*x_0", "x_1_2^2*x_0"),
        ("Sin[x]^2 Subscript[a, 1] + x[2]^2", "sin(x)^2*a_1 + x_2^2"),
        (r"\[Alpha]^2 + 1*^-3 ArcTan[Sqrt[y^4]]", "alpha^2 + 1e-3*atan(sqrt(y^4))"),
        ("Power[x + y, 2]", "(x+y)^2"),
    ],
)
def test_formulas_are_read_as_people_hold_them(held, plain):
    assert Subject.from_record({"f": held}).problem() == Problem(plain)


@pytest.mark.parametrize(
    "held",
    [
        "x^2, x*y",
        "ideal(x^2, x*y)",
        "R = QQ[x,y]; I = ideal(x^2, x*y);",
        "{x^2, x y}",
        "(x^2, x*y)",
        r"\langle x^2, xy \rangle",
        r"$\left(x^{2},\ xy\right)$",
        "⟨x², x·y⟩",
        '["x^2", "x*y"]',
        "['x^2', 'x*y']",
        ["x^{2}", "x y"],
    ],
)
def test_ideals_lose_their_wrapping(held):
    assert Subject.from_record({"ideal": held}).problem() == Problem(ideal=["x^2", "x*y"])


def test_parentheses_that_only_look_like_wrapping_stay():
    assert Subject.from_record({"ideal": "(x+y)^2, x*(x-y)"}).problem() == Problem(ideal="(x+y)^2, x*(x-y)")


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"f": r"$x^23$"}, "first digit"),
        ({"f": r"$x_12$"}, "first digit"),
        ({"f": r"x^{2}^{3}"}, "double superscript"),
        ({"f": r"\sin xy"}, "ambiguous"),
        ({"f": r"\sin^{-1} x"}, "inverse"),
        ({"f": r"sin(x)^{2}"}, "product of letters"),
        ({"f": r"1\frac{1}{2}x"}, "mixed number"),
        ({"f": r"x^{2}/2y"}, "ambiguous"),
        ({"f": r"\sum_i x_i^2"}, r"unexpected \\sum, at column 1"),
        ({"f": r"\frac{x}{y"}, "not closed"),
        ({"f": "x\times y"}, "backslash"),
        ({"f": "x^{" * 500 + "2" + "}" * 500}, "limit"),
        ({"f": "Gamma[x]"}, "not a known function"),
        ({"f": "x^2 + xy"}, r"write x\*y"),
        ({"f": "a1b1 + a2b2"}, r"write a1\*b1"),
        ({"ideal": 'ideal"x2y,y3"'}, "short form"),
        ({"f": "x", "at": "x=1,x=2"}, "twice"),
        ({"f": "x", "at": "1,2"}, "name=value"),
        ({"f": "x", "box": "x=1"}, "needs a range"),
    ],
)
def test_what_is_ambiguous_is_refused(record, cause):
    with pytest.raises(InputError, match=cause):
        Subject.from_record(record).problem()


def test_a_long_name_is_a_variable_once_the_region_names_it():
    assert Subject.from_record({"f": "x^2 + xy", "at": "xy=0"}).problem().variables == ("x", "xy")


def test_a_point_on_a_wall_of_a_familys_box_keeps_the_wall():
    member = {"family": "normal_mixture", "params": "H=2"}
    weight = next(name for name, ends in Subject.from_record(member).problem().box.items() if ends == (0, 1))
    assert f"{weight} >= 0" in Subject.from_record(member | {"at": {weight: 0}}).problem().to_dict()["where"]
