import json
from collections import defaultdict

import pandas as pd
import pytest

from reviewapp.domain import Label
from reviewapp.errors import InputError
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records
from reviewapp.tables.reading import Upload

M, N, U, BLANK = Label.MATCH, Label.NON_MATCH, Label.UNSURE, Label.UNSEEN


def read(given, records=(), **options):
    given = Upload("file", given.encode()) if isinstance(given, str) else given
    return read_links(given, options, records=records)


def names(keys):
    ids = keys.ids.to_pylist()
    return (
        ids
        if keys.sources is None
        else [f"{s}:{i}" for s, i in zip(keys.sources.to_pylist(), ids, strict=True)]
    )


def rows(pairs):
    values = [column.tolist() for column in (pairs.scores, pairs.labels) if column is not None]
    return list(zip(names(pairs.left), names(pairs.right), *values, strict=True))


def groups(clusters):
    members = defaultdict(list)
    for name, code in zip(names(clusters.keys), clusters.codes, strict=True):
        members[code].append(name)
    return sorted(" ".join(each) for each in members.values())


@pytest.mark.parametrize(
    ("recognised", "text", "expected"),
    [
        (
            "Splink predictions",
            "match_weight,match_probability,source_dataset_l,source_dataset_r,unique_id_l,unique_id_r,"
            "match_key\n3.2,0.9,a,b,10,2,1",
            [("a:10", "b:2", 0.9)],
        ),
        (
            "Splink predictions",
            "match_weight,ref_l,ref_r,Source_l,Source_r\n-inf,1,2,x,y",
            [("1", "2", -float("inf"))],
        ),
        ("Splink predictions", "match_weight,Id_l,Id_r,Source_l,Source_r\n2,1,2,x,y", [("1", "2", 2)]),
        (
            "Splink labels",
            "unique_id_l,unique_id_r,clerical_match_score\n1,2,0.5\n1,3,0.499\n1,4,",
            [("1", "2", M), ("1", "3", N), ("1", "4", BLANK)],
        ),
        (
            "Splink labels",
            "unique_id_l,unique_id_r,match_probability,match_weight,clerical_match_score\n2,1,0.9,3.2,0",
            [("2", "1", 0.9, N)],
        ),
        ("recordlinkage", "rec_id_1,rec_id_2,0\nr2,r1,0.97", [("r2", "r1", 0.97)]),
        ("recordlinkage", ",,0\n5,1,0.97", [("5", "1", 0.97)]),
        ("recordlinkage", ",level_0,level_1,0\n0,5,1,0.97", [("5", "1", 0.97)]),
        ("recordlinkage", "rec_id_1,rec_id_2,0,1\nr2,r1,1,0", [("r2", "r1")]),
        ("Magellan", "ltable_id,rtable_id,label\n0,0,1", [("0", "0", M)]),
        (
            "Magellan",
            "_id,ltable_id,rtable_id,ltable_name,rtable_name,gold\n0,10,2,Ada,Ava,0",
            [("10", "2", N)],
        ),
        ("DeepMatcher", "id,label,left_name,right_name\n7,1,Ada,Ava", [("pair7_0", "pair7_1", M)]),
        (
            "CROW",
            "id_a,id_b,name_a,name_b,Match,Comments\nr1,r2,A,B,1.0,\nr1,r3,A,C,,",
            [("r1", "r2", M), ("r1", "r3", BLANK)],
        ),
        ("BPID labels", '{"profile_id_1": "p0", "profile_id_2": "p1", "label": "False"}', [("p0", "p1", N)]),
        (
            "Zingg training",
            "z_cluster, z_ismatch, id\np, 0, a\nq, 2, a\np, 0, b\np, 0, c\nq, 2, d\nr, -1, a\nr, -1, e",
            [("a", "b", N), ("a", "c", N), ("a", "d", U), ("b", "c", N), ("a", "e", BLANK)],
        ),
        ("pairs", "idAbt,idBuy,Remarks\n1,2,", [("1", "2")]),
        ("pairs", ",shop,web,Score\n0,1,2,0.5", [("1", "2", 0.5)]),
        (
            "pairs",
            "Left ID;Right ID;Score\n1;2;0,25\n1;3;1,000\n1;4;90%",
            [("1", "2", 0.25), ("1", "3", 1), ("1", "4", 0.9)],
        ),
        ("pairs", "id1,id2,method,weight\n1,2,exact,12.5", [("1", "2", 12.5)]),
    ],
)
def test_pairs_are_recognised(recognised, text, expected):
    pairs = read(text)
    assert rows(pairs) == expected
    assert pairs.notes[0].startswith(f"Read file as {recognised}")


@pytest.mark.parametrize(
    ("recognised", "text", "expected"),
    [
        ("Splink", "cluster_id,source_dataset,unique_id,address_1,address_2\nx,a,1,,\nx,b,1,,", ["a:1 b:1"]),
        ("dedupe", "Cluster ID,confidence_score,Id,Source\n0,0.8,1,x\n0,0.8,2,y\n1,1.0,3,y", ["1 2", "3"]),
        (
            "dedupe",
            "Cluster ID,Link Score,source file,id\n0,0.9,0,1\n,,0,2\n0,0.9,1,1\n,,1,5",
            ["0:1 1:1", "0:2", "1:5"],
        ),
        ("dedupe truth", "True Id,Id\nx,1\nx,2\n4,3", ["3"]),
        ("Zingg", "z_minScore,z_maxScore,Z_CLUSTER,id\n0.0,0.9,7,r1\n0.8,0.9,7,r2\n,,12,r4", ["r1 r2", "r4"]),
        ("Zingg", "z_cluster,z_score,z_zsource,id\n17:4,0.9,a,1\n17:4,0.9,b,1", ["a:1 b:1"]),
        (
            "AWS",
            "InputSourceARN,ConfidenceLevel,id,RecordId,MatchID\na,0.8,#,2,9f\nb,0.8,#,2,9f\nb,,#,5,\nb,,#,6,",
            ["a:2 b:2", "b:5", "b:6"],
        ),
        ("Senzing key", "TEST_GROUP,cluster_id,RECORD_ID,DATA_SOURCE\n1,1,10,A\n1,2,10,B", ["A:10", "B:10"]),
        (
            "Senzing export",
            "RESOLVED_ENTITY_ID,RELATED_ENTITY_ID,MATCH_LEVEL,MATCH_KEY,DATA_SOURCE,RECORD_ID\n"
            '8,0,1,"",A,10\n8,0,1,NAME,B,2\n8,9,3,ADDRESS,B,5\n9,0,1,"",B,5',
            ["A:10 B:2", "B:5"],
        ),
        ("clusters", "person,entity\na,1\nb,NA\nc,NA\nd,1", ["a d", "b", "c"]),
    ],
)
def test_clusters_are_recognised(recognised, text, expected):
    clusters = read(text)
    assert groups(clusters) == expected
    assert recognised in clusters.notes[0]


def test_labels_are_read_in_any_spelling():
    spellings = {M: "TRUE|yes| Y|1|1.0|Match", N: "false|No|n|0|0.0|non-match", U: "unsure|?", BLANK: "|NA"}
    for label, words in spellings.items():
        text = "id_l,id_r,label\n" + "".join(f"a,b,{word}\n" for word in words.split("|"))
        assert set(read(text).labels) == {label}


def test_options_name_the_columns_of_any_file():
    text = "p,q,from,to,odds,ok,score\n1,2,a,b,3.5,y,x"
    options = {
        "left": "p",
        "right": "q",
        "left_source": "from",
        "right_source": "to",
        "score": "odds",
        "label": "ok",
    }
    assert rows(read(text, **{f"{role}_column": name for role, name in options.items()})) == [
        ("a:1", "b:2", 3.5, M)
    ]
    assert groups(read("p,q,r\n1,x,a\n2,x,a", id_column="p", cluster_column="q", source_column="r")) == [
        "a:1 a:2"
    ]


def test_an_option_meant_for_another_file_is_noted_and_a_dash_means_no_column():
    pairs = read("id_l,id_r,label\n1,2,x", id_column="ref", score_column="odds", label_column="-")
    assert rows(pairs) == [("1", "2")]
    assert "no column 'odds', so that option was not used" in pairs.notes[1]


def test_a_bare_list_of_pairs_says_which_columns_it_passed_over():
    assert "not used: how, who" in read("id_l,id_r,how,who\n1,2,exact,kim", label_column="-").notes[1]
    assert rows(read("id_l,id_r,year\n1,2,1999", score_column="-")) == [("1", "2")]


def test_recordlinkage_results_are_read_as_they_are_returned():
    index = pd.MultiIndex.from_tuples([(5, 1), (7, 2)])
    assert rows(read(index)) == [("5", "1"), ("7", "2")]
    assert rows(read(pd.Series([0.9, 0.1], index))) == [("5", "1", 0.9), ("7", "2", 0.1)]
    assert rows(read(pd.Series([0.9, 0.1], index.set_names(["shop", "web"])))) == [
        ("5", "1", 0.9),
        ("7", "2", 0.1),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id_l,id_r,label\n1,2,1\n1,3,0.7", "data row 2, column 'label': '0.7' is not a label"),
        ("id_l,id_r,jw\n1,2,0.4", "'jw' could hold scores or labels"),
        ("idAbt,idBuy,same\n1,2,no", "'same' could hold scores or labels"),
        ("id_l,id_r,score\n1,2,high", "'high' is not a number"),
        ("id_l,id_r,score\n1,2,0.5\n1,3,", "data row 2.*where a score is needed"),
        ('id_l,id_r,score\n1,2,"1,234"', "decimal comma or a thousands separator"),
        ("id_l,id_r,label,weight\n1,2,1,-4", "cannot be a sampling weight"),
        ("member,family\n1,a\n2,a\n3,b\n4,b\n", "--id file=member --cluster-column file=family"),
        ("id,name,address_1,address_2\n1,a,b,c", "not recognised as pairs or clusters"),
        ("Resident_ID,Cluster_Number,Match\nr1,201,No match in cluster", "not recognised|is not a label"),
        ("Cluster ID,confidence_score,name,town\n0,1,a,b", "--row-ids"),
        ("z_cluster,z_isMatch,id\np,1,a\np,0,b", "differs from the rest of its group"),
        ('{"match": [[{"id": 1}]], "distinct": []}', "item 1 of 'match'"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def carried(pairs):
    return {
        s.name: dict(zip(s.ids.to_pylist(), s.fields["name"].to_pylist(), strict=True)) for s in pairs.records
    }


def test_wide_pairs_carry_one_source_unless_they_show_two():
    one = read("id_l,id_r,name_l,name_r\n1,2,Ada,Ava\n2,3,Ava,Eva")
    assert (carried(one), one.across) == ({"records": {"1": "Ada", "2": "Ava", "3": "Eva"}}, False)
    two = read("id_l,id_r,name_l,name_r\n1,1,Ada,Ava")
    assert (carried(two), two.across) == ({"left": {"1": "Ada"}, "right": {"1": "Ava"}}, True)
    named = read("source_l,id_l,source_r,id_r,name_l,name_r\nx,1,y,1,Ada,Ava")
    assert carried(named) == {"x": {"1": "Ada"}, "y": {"1": "Ava"}}


def test_bpid_keeps_every_value_of_its_lists():
    line = {
        "profile1": {"name": "ada", "email": ["a", "b"]},
        "profile2": {"name": "", "email": []},
        "match": "False",
    }
    pairs = read(json.dumps(line))
    assert rows(pairs) == [("pair0_0", "pair0_1", N)]
    assert pairs.records[0].fields.to_pylist() == [
        {"name": "ada", "email": ["a", "b"]},
        {"name": None, "email": None},
    ]


def training(match, distinct):
    def wrapped(pair):
        return {"__class__": "tuple", "__value__": pair}

    return json.dumps({"match": list(map(wrapped, match)), "distinct": distinct})


def test_a_dedupe_pair_in_both_lists_is_unsure():
    a, b, c, d = ({"id": letter, "name": None} for letter in "abcd")
    assert rows(read(training([[a, b], [c, d]], [[a, b], [a, c]]))) == [
        ("a", "b", U),
        ("c", "d", M),
        ("a", "c", N),
    ]


def test_dedupe_records_with_no_id_are_found_by_their_cleaned_contents():
    frame = pd.DataFrame({"id": list("abcd"), "Name": [" Zoë  VOSS", "Zoe Vos", "Twin", "Twin"], "zip": None})
    sources, _ = read_records(frame, {})
    zoe, other, twin, stranger = (
        {"Name": name, "zip": None} for name in ("zoe voss", "zoe vos", "twin", "who")
    )
    pairs = read(training([[zoe, other]], [[zoe, twin]]), sources)
    assert rows(pairs) == [("records:a", "records:b", M)]
    assert "left out 1 of 2 pairs" in pairs.notes[-1]
    with pytest.raises(InputError, match=r"like none of the known ones.*who"):
        read(training([[zoe, stranger]], []), sources)
