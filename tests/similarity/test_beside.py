from reviewapp.similarity.beside import lines_beside_first


def test_values_are_equal_close_or_unlike_and_only_close_ones_are_marked():
    names = ["Robert", "ROBERT", "Bob", "Robart", "Müller", "Ingrid", None]
    rows = lines_beside_first([{"first": name, "last": ["Meier", "Müller"]} for name in names])
    lines = [line for row in rows for line in row["first"]]
    assert [line.likeness for line in lines] == ["equal", "equal", "close", "close", "close", "unlike"]
    assert [part.text for part in lines[3].segments if part.marked] == ["a"]
    assert not lines[5].segments
    assert [line.likeness for line in rows[-1]["last"]] == ["equal", "equal"]
