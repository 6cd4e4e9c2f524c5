"""CSV as people and spreadsheets save it."""

import csv
import io

import pytest

CLEAN = "name,ic,ih,oc,kh,stride,pad\nfirst,3,224,64,7,2,3\nsecond,1024,14,256,1,1,0\n"
FORMS = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("224", "224,0"),
    "tabs": CLEAN.replace(",", "\t"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "order and case": "Pad,KH,Name,Stride,OC,IH,IC\n3,7,first,2,64,224,3\n0,1,second,1,256,14,1024\n",
    "title and empty rows": "Our layers, 2nd try\n,,,,,,\n" + CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "empty cells": CLEAN.replace(",1,0", ",,"),
    "number formats": CLEAN.replace("1024", "1.024E+03").replace("224", "224.00").replace(",3\n", ",3E+00\n"),
    "comments": "```csv\n" + CLEAN + "# that is all\n```\n",
    "joined": CLEAN.replace("second", CLEAN.splitlines()[0] + "\nsecond"),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_same_cases(read, form):
    rows = read(FORMS[form])
    assert rows.pick("name count n ic ih iw oc kh kw groups stride_h stride_w pad_top pad_right dilation_w ow") == [
        "first 1 1 3 224 224 64 7 7 1 2 2 3 3 1 112",
        "second 1 1 1024 14 14 256 1 1 1 1 1 0 0 1 14",
    ]
    assert not rows.warnings


def test_a_side_outranks_its_shorthand(read):
    rows = read("ic,ih,oc,kh,pad,Pad Left,stride,stride_w,dilation,pad_h\n4,20,4,3,1,2,2,1,3,\n4,20,4,3,,,,,,2\n")
    sides = "pad_top pad_left pad_bottom pad_right stride_h stride_w dilation_h dilation_w"
    assert rows.pick(sides) == ["1 2 1 1 2 1 3 3", "2 2 2 2 1 1 1 1"]


def test_the_operators_fields(read):
    rows = read("ic,ih,oc,kh,dtype,dst_dtype,bias,z,act,mode\n4,9,4,3,U8,s32,none,TRUE,Identity,conv\n4,9,4,3,,,,,,\n")
    assert rows.pick("dtype dst_dtype bias z act mode") == [
        "u8 s32 none yes identity conv",
        "f32 f32 channel no relu xcorr",
    ]


def test_gemm_table(read, cases):
    assert read("K,m,N,B\n7,5,6,2\n3,1,2,\n") == cases("--gemm", "5,6,7,2", "--gemm", "1,2,3")


def test_what_is_not_read_is_told(read):
    rows = read("name,ic,ih,oc,kh,padding,oh,Notes\na,4,9,4,3,1,9,x\nTotal,4,9,4,3,1,9,\n")
    assert rows.pick("name oh") == ["a 7"]
    assert "ignored unknown columns 'padding', 'Notes'" in rows.warnings
    assert "skipped 1 row of totals" in rows.warnings
    assert "1 whose oh or ow does not follow" in rows.warnings


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('x,"1,024",9,4,3,1,0', "thousands separator"),
        ("x,1.000,9,4,3,1,0", "thousands separator"),
        ("x,4,9.5,4,3,1,0", "ih must be a whole number, not '9.5'"),
        ("x,4,9,4,3x3,1,0", "kh must be a whole number"),
        ("x,#REF!,9,4,3,1,0", "'#REF!'"),
        ("x,4,9,,3,1,0", "oc is empty"),
        ("x,4,9,4,3,0,0", "stride_h must be at least 1"),
        ("x,4,9,4,3,1,-1", "pad must be at least 0"),
        ("x,4,2,4,3,1,0", "kernel is larger"),
        ("x,4,9,4,3", "the row has 5 cells"),
        ("x,y,4,9,4,3,1,0", "the row has 8 cells"),
        ('"x,4,9,4,3,1,0', "quote is never closed"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(refusal, row, cause):
    message = refusal(f"title\n{CLEAN}\n{row}\n")
    assert "input:6: " in message
    assert cause in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("ic,ih,oc\n4,9,4\n", "input:1: the column kh is missing"),
        ("ic,ih,oc,kh,IC\n4,9,4,3,5\n", "ic is there twice"),
        ("ic,ih,oc,kh\n", "no cases"),
        ("", "no cases"),
        ("Dear reader,\n", "no cases"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_gives_no_cases_says_why(refusal, content, cause):
    assert cause in refusal(content)


def test_names_stay_text(read):
    names = ["=cmd()", "+1", "@x", "'=y", "a|b", "<b>", 'say "hi", twice', "a\nb\x1b[0m", " edge ", "#1", "卷积 слой"]
    table = io.StringIO()
    csv.writer(table, quoting=csv.QUOTE_ALL).writerows(
        [["name", "ic", "ih", "oc", "kh"], *(["'" * name.startswith("'") + name, 4, 9, 4, 3] for name in names)]
    )
    rows = read(table.getvalue())
    assert rows.pick("name") == ["'" + name for name in names[:4]] + names[4:]
    assert read(rows.text).text == rows.text


def test_results_read_back_as_the_cases_that_ran(read, cases, bench):
    layers = "name,count,ic,ih,oc,kh,act,logged_us,logged_target\n" + "=a|b,2,4,9,4,3,relu6,12.5,mali\n" * 2
    wanted = read(layers + "卷积,1,4,9,8,1,,,\n", "--gemm", "4,5,6,2")
    timing = ["--threads", "1,2", "--min-time", 0.001, "--max-time", 0.005]
    bench("naive", "naive:dtype=f16", "--cases", "input", "--gemm", "4,5,6,2", *timing, "--csv", "results.csv")
    again = cases("--cases", "results.csv")
    assert (again.text, again.warnings) == (wanted.text, "")


def test_messages_spell_out_control_characters(read, refusal):
    assert "\\x1b[2J" in read("ic,ih,oc,kh,\x1b[2J\n4,9,4,3,x\n").warnings
    assert "\\x1b[2J" in refusal("ic,ih,oc,kh\n4,9,4,\x1b[2J\n")
