from houseguest.gate.policy.outline import outline


def test_what_makes_parsing_quadratic_is_cut_or_renamed():
    nested, whole = outline(b"<div>" * 400_000)
    assert (nested.count("<div"), whole) == (8_000, False)
    attributes, _ = outline(b"<p " + b'a="1"' * 400_000)
    assert attributes.count("a=") <= 8_000
    assert outline(b"<B a=1><br></b>") == ("<span a=1><br></span>", True)


def test_a_long_script_does_not_hide_what_follows_it():
    page = b"<script id=a>" + b"x = 1; " * 100_000 + b"</script><div id=wall>"
    assert outline(page) == ("<script id=a></script><div id=wall>", True)
