"""The merge, headers, settings edits and the credential scanner."""

import base64
import json
import random
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsyncd.claude import layout, settings
from memsyncd.vault import credentials, header
from memsyncd.vault.merge import merge


@pytest.mark.parametrize(
    ("path", "base", "ours", "theirs", "result"),
    [
        ("n.md", "a b", "a b c", "a b d", "a b c d"),
        ("n.md", "a b c", "A b c", "a B c", "A B c"),
        ("n.md", "a b c", "a c", "a b c d", "a c d"),
        ("n.md", "a b", "a X", "a Y", None),
        ("n.md", "a b", "a", "a Y", None),
        (
            "n.md",
            "--- __modified:_1 --- a",
            "--- __modified:_2 --- a b",
            "--- __modified:_3 --- c a",
            "--- __modified:_2 --- c a b",
        ),
        ("n.md", "--- a:_1 ---", "--- a:_1 b:_1 ---", "--- a:_1 b:_2 ---", None),
        ("MEMORY.md", "a b", "a X", "a Y", "a X Y"),
        ("MEMORY.md", "a b c", "a c X", "a b c Y", "a c X Y"),
        ("MEMORY.md", "p", "-_[A](a.md) p", "p -_[A](a.md)", "-_[A](a.md) p"),
    ],
)
def test_merge(path, base, ours, theirs, result):
    def note(words):
        return words and words.replace(" ", "\n").replace("_", " ").encode() + b"\n"

    assert merge(path, note(base), note(ours), note(theirs)) == note(result)


def test_merge_sees_through_a_bom_crlf_and_a_missing_last_newline():
    merged = merge("n.md", b"a\nb\n", b"\xef\xbb\xbfa\r\nb\r\nc", b"z\na\nb\n")
    assert merged == b"\xef\xbb\xbfz\r\na\r\nb\r\nc\r\n"


lines = st.lists(st.sampled_from([b"a", b"b", b"c", b"d", b"e", b"", b"- [X](x.md)"]), max_size=8)


@given(st.sampled_from(["n.md", "MEMORY.md"]), lines, lines, lines)
def test_a_merge_loses_no_new_line_and_invents_none(path, base, ours, theirs):
    merged = merge(
        path, *(b"".join(line + b"\n" for line in side) for side in (base, ours, theirs))
    )
    assert merged is not None or path == "n.md"
    if merged is not None:
        assert {*ours, *theirs} - {*base} <= set(merged.splitlines()) <= {*ours, *theirs}


@given(
    st.text(st.characters(codec="utf-8"), min_size=1),
    st.sampled_from(
        [b"", b"body", b"\xef\xbb\xbf---\r\n# mine\r\nk:\r\n- old\r\nz: 1\r\n---\r\nbody"]
    ),
)
def test_any_text_in_a_header_stays_text(text, note):
    for value in (text, [text]):
        edited = header.set_field(note, "k", value)
        assert header.read_header(edited)["k"] == value
        assert all(line in edited for line in note.splitlines() if line != b"- old")


def test_one_broken_header_line_hides_no_other():
    note = b'---\ndescription: a: b\nidentity:\n  - "~/x"\n  - y\n---\n'
    assert header.read_header(note) == {"description": "a: b", "identity": ["~/x", "y"]}


values = st.recursive(
    st.text() | st.integers(), lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=5
)


@given(st.dictionaries(st.text(), values), st.sampled_from([None, 2, "\t"]), st.text('a"\\ é/'))
def test_the_setting_goes_in_and_out_without_a_trace(original, indent, name):
    original.pop(settings.KEY, None)
    old, folder = json.dumps(original, indent=indent).encode(), Path("/v", name.strip("/"))
    new = settings.with_directory(old, folder)
    assert json.loads(new) == {**original, settings.KEY: str(folder)}
    assert settings.without_directory(new) == old
    resaved = json.dumps({**original, settings.KEY: "x"}, indent=indent).encode()
    assert json.loads(settings.without_directory(resaved)) == original


@pytest.mark.parametrize(
    ("path", "key"),
    [
        ("/home/ada/café-🚀", "-home-ada-caf----"),
        ("/home/ada/" + "a" * 200, "-home-ada-" + "a" * 190 + "-rvxyuq"),
        ("/home/ada/" + "b" * 199 + "/🚀", "-home-ada-" + "b" * 190 + "-m5o9u"),
    ],
)
def test_project_keys(path, key):
    assert layout.key_of(Path(path)) == key


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


KEY_BODY = base64.encodebytes(random.Random(1).randbytes(300)).decode()
CREDENTIALS = [
    ("AKIA", noise(16, string.ascii_uppercase + "234567"), ""),
    ("aws_secret_access_key = ", noise(40), ""),
    ("ghp_", noise(36), ""),
    ("github_pat_", noise(82), ""),
    ("sk-ant-api03-", noise(95), ""),
    ("sk-proj-", noise(120), ""),
    ("sk-", noise(48), ""),
    ("xoxb-2837465019-8475620193847-", noise(24), ""),
    ("ntn_", noise(46), ""),
    ("secret_", noise(43), ""),
    ("AIza", noise(35), ""),
    ("sk_live_", noise(24), ""),
    ("postgres://app:", "c0rrect-h0rse", "@db.internal/shop"),
    *(
        ("db://app:", each, "@db.corp/x")
        for each in ("Xk29*fjq7", "$Xk29fjq7", "Xk29/fjq7", "29#fjq7Lm", "HUNTERTWOX")
    ),
    ("ghp\\_", noise(36), ""),
    ("?t%3Dghp_", noise(36), ""),
    ("AWS_SECRET_KEY=", noise(40), ""),
    ("redis://:", "w@lrus99", "@10.0.0.5:6379"),
    ("-----BEGIN OPENSSH PRIVATE KEY-----\n", KEY_BODY, "-----END OPENSSH PRIVATE KEY-----"),
    ("-----BEGIN PRIVATE KEY-----\\n", KEY_BODY.replace("\n", "\\n"), "-----END PRIVATE KEY-----"),
]


@pytest.mark.parametrize(("before", "secret", "after"), CREDENTIALS, ids=range(len(CREDENTIALS)))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_credential_is_found_and_masked(before, secret, after, encoding):
    note = f"first\r\n密钥是`{before}{secret}{after}`.\r\n".encode(encoding)
    assert [finding.line for finding in credentials.find(note)] == [2]
    assert secret[:8].encode() not in credentials.mask(note)


@pytest.mark.parametrize(
    "text",
    [
        "AKIAIOSFODNN7EXAMPLE, aws_secret_access_key=wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        "ghp_" + "x" * 36,
        "sk-ant-api03-your-api-key-goes-here-and-is-quite-long",
        "sk-1234567890abcdefghijklmnopqrstuvwxyz",
        "a task-" + noise(40),
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 123e4567-e89b-12d3-a456-426614174000",
        "postgres://user:password@localhost/db mysql://root:${DB_PASS}@db https://u:<token>@h",
        "https://medium.com:443/@ada and http://localhost:3000?mail=ada@example.com",
        "-----BEGIN RSA PRIVATE KEY-----\n...\n-----END RSA PRIVATE KEY-----",
        "data:image/png;base64," + noise(60) + "+AIza" + noise(35) + "/" + noise(50),
    ],
)
def test_hashes_and_samples_are_not_credentials(text):
    assert credentials.find(text.encode()) == []
