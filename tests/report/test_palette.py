from bayesbench.bench.report.palette import styles
from bayesbench.methods import built_in_methods
from tests.report.made_up import METHODS


def test_no_two_methods_look_alike():
    methods = {*METHODS, *built_in_methods(), *(f"mine_{k}" for k in range(20))}
    assert len(set(styles(methods).values())) == len(methods)


def test_no_two_methods_share_a_colour():
    methods = {*built_in_methods(), *(f"mine_{k}" for k in range(6))}
    assert len({style.colour for style in styles(methods).values()}) == len(methods)


def test_a_method_keeps_its_style_in_any_company():
    together = styles([*METHODS, "mine"])
    assert all(styles([method])[method] == style for method, style in together.items())
