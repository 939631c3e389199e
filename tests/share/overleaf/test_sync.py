import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from factpress.base.settings import load_project
from factpress.share.overleaf.boundary import Boundary
from factpress.share.overleaf.incoming import Incoming
from factpress.share.overleaf.remote import opened
from projects import TinyProject
from share.release.published import compiled_text

SYNC = ("overleaf", "sync")
MAIN = "paper/main.tex"


def change(project, old, new, name=MAIN):
    assert old in project.read(name)
    project.write(name, project.read(name).replace(old, new))
    project.commit()


def take_in(tiny):
    """The first half of a sync, which needs no TeX."""
    project = load_project(tiny.root)
    boundary = Boundary(project)
    with opened(project) as remote:
        remote.fetch()
    incoming = Incoming(boundary, remote)
    if incoming.edits:
        incoming.merge()
    return incoming


def hook(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_edits_on_both_sides_meet_and_compile_there_to_our_text(ann, bea, tmp_path):
    generated = [f"factpress-files/{name}" for name in ("keys.txt", "package.tex", "values.tex")]
    assert list(bea.files()) == ["extra.tex", *generated, "factpress.sty", "house.sty", "main.tex"]
    bea.edit("Second.", r"Second, \val{trial.share|percent(0)}.")
    (bea.root / "extra.tex").unlink()
    bea.write("factpress-files/values.tex", "% mine")
    bea.edit(r"\input{extra}", "Last.", author="Cem")
    change(ann, "Third.", "Third, from here.")
    ann.write("data/n.txt", "1300")  # not committed, and not shared
    status = ann.build("overleaf", "status").out
    assert "  Bea: main.tex\n  Cem: extra.tex (deleted), main.tex\n" in status
    assert "push main.tex, any values" in status
    assert (ann.root / "paper/extra.tex").exists()

    said = ann.build(*SYNC).text
    assert "values.tex: warning: it is generated here" in said
    assert ann.text().startswith("Of 1,300 people. Second, 25%. Third, from here. Fourth. Last.")
    assert compiled_text(bea.files(), "main.tex", tmp_path / "there", passes=None) == ann.text()
    assert not (ann.root / "paper/extra.tex").exists()
    assert ann.read("data/n.txt") == "1300"
    assert "Bea" in ann.git("blame", "-L6,6", MAIN)
    assert "scripts/" not in bea.git("rev-list", "--objects", "--all")
    heads = ann.git("rev-parse", "HEAD"), bea.tip()
    assert ann.build(*SYNC).out == "Overleaf is up to date.\n"
    assert heads == (ann.git("rev-parse", "HEAD"), bea.tip())


def test_a_conflict_is_left_in_markers_which_are_never_pushed(ann, bea):
    bea.edit("Second.", "Hers.")
    change(ann, "Second.", "Mine.")
    tip = bea.tip()
    for _ in range(2):
        said = ann.fail(*SYNC)
        assert "paper/main.tex:6: both sides changed these lines" in said
        assert "git merge --abort" in said
    markers = "<<<<<<< HEAD\nMine.\n=======\nHers.\n>>>>>>> overleaf/edits\n"
    assert markers in ann.read(MAIN)
    ann.commit()
    assert "paper/main.tex:6: a conflict's markers are still here" in ann.fail(*SYNC)
    assert bea.tip() == tip
    ann.git("rm", "paper/extra.tex")
    ann.write(MAIN, ann.read(MAIN).replace(r"\input{extra}", ""))
    change(ann, markers, "Ours.\n")
    assert "extra.tex (deleted)" in ann.build(*SYNC).out
    assert b"Ours." in bea.files()["main.tex"]
    assert "extra.tex" not in bea.files()


def test_a_typed_number_names_its_author_and_stale_results_stay_here(ann, bea):
    bea.edit("Second.", "In all 43.2\\% were curd.")
    bea.edit("curd", "cured", author="Cem")
    said = ann.fail(*SYNC)
    assert "paper/main.tex:6: typed number" in said
    assert "it came with Bea's commit; one from Overleaf may hold others' edits too" in said
    assert b"{main.tex}{6}{typed number" in bea.files()["factpress-files/package.tex"]
    tip = bea.tip()
    ann.write("data/n.txt", "many")
    change(ann, "Third.", "Changed.")
    assert "nothing was pushed, because the results are not up to date" in ann.fail(*SYNC)
    assert bea.tip() == tip


def test_a_false_claim_goes_out_with_todays_values_and_fails_the_compile_there(ann, bea, tmp_path):
    change(ann, "Third.", r"\holds{trial.n > 1000}{Many.}")
    ann.write("data/n.txt", "900")
    assert "false claim" in ann.fail(*SYNC)
    assert b"{900}" in bea.files()["factpress-files/values.tex"]
    with pytest.raises(AssertionError, match="Package factpress Error"):
        compiled_text(bea.files(), "main.tex", tmp_path / "there")


def test_a_refused_push_loses_nothing_and_one_that_was_overtaken_starts_again(ann, bea):
    change(ann, "Third.", "Mine.")
    bea.write("main.tex", bea.read("main.tex").replace("Second.", "Meanwhile."))
    bea.git("commit", "--all", "--message", "Update")
    bea.git("push", "origin", "HEAD:refs/held/one")
    receive = bea.remote / "hooks/pre-receive"
    # The first push finds that the branch has moved, and the second is refused outright.
    move = "env -u GIT_QUARANTINE_PATH git update-ref refs/heads/main refs/held/one"
    hook(receive, f"{move}; echo 'file too large' >&2; exit 1")
    said = ann.fail(*SYNC)
    assert "the push was refused" in said
    assert "file too large" in said
    assert "Meanwhile.\n\nMine." in ann.read(MAIN)
    assert b"Meanwhile.\n\nThird." in bea.files()["main.tex"]


def test_a_sync_that_is_killed_as_its_push_arrives_is_known_to_have_pushed(ann, bea, tmp_path):
    change(ann, "Third.", "Mine.")
    hook(bea.remote / "hooks/post-receive", f"kill -9 $(cat '{tmp_path}/pid')")
    with ann.spawn(*SYNC) as process:
        (tmp_path / "pid").write_text(str(process.pid))
        process.communicate()
    assert process.returncode == -9
    (bea.remote / "hooks/post-receive").unlink()
    change(ann, "Mine.", "Mine again.")
    bea.edit("Second.", "Hers.")
    take_in(ann)
    assert "Hers.\n\nMine again." in ann.read(MAIN)


def test_any_clone_can_sync_but_not_with_results_that_are_behind(ann, bea, tmp_path):
    ann.git("clone", ".", "../other")
    other = TinyProject(tmp_path / "other")
    other.git("checkout", ".")
    bea.edit("Second.", "Hers.")
    change(ann, "1284", "1300", "data/n.txt")
    ann.build(*SYNC)
    assert "Overleaf has other results, from a commit not here" in other.fail(*SYNC)
    assert other.git("rev-parse", "HEAD^{tree}:paper") == ann.git("rev-parse", "HEAD^{tree}:paper")
    other.git("pull", "--no-rebase", "--no-edit", "--autostash")
    change(other, "Third.", "Theirs.")
    other.build(*SYNC)
    assert b"1,300" in bea.files()["factpress-files/keys.txt"]
    take_in(ann)
    assert "Hers.\n\nTheirs." in ann.read(MAIN)


def test_a_rebase_and_a_coauthors_own_merge_lose_no_edit(ann, bea):
    bea.edit("Second.", "Hers.")
    take_in(ann)
    ann.git("checkout", "-b", "upstream", "HEAD~2")
    change(ann, "Fourth.", "Upstream.")
    ann.git("cherry-pick", "overleaf/edits")
    bea.git("checkout", "-b", "aside", "HEAD~1")
    bea.write("main.tex", bea.read("main.tex").replace("people", "patients"))
    bea.git("commit", "--all", "--message", "Aside")
    bea.git("merge", "--no-edit", "main")
    bea.git("push", "origin", "HEAD:main")
    take_in(ann)
    assert "patients.\n\nHers.\n\nThird.\n\nUpstream." in ann.read(MAIN)
    assert not take_in(ann).edits
    assert ann.git("status", "--short") == ""


def test_a_first_sync_starts_from_the_version_that_was_downloaded(ann, bea):
    bea.git("checkout", "--orphan", "fresh")
    bea.git("commit", "--message", "Start")
    bea.git("push", "--force", "origin", "HEAD:main")
    bea.edit("Second.", "Hers.")
    change(ann, "Third.", "Mine.")
    take_in(ann)
    assert "Hers.\n\nMine." in ann.read(MAIN)


def test_work_that_is_not_committed_is_safe(ann, bea):
    bea.write("notes.tex", "Hers")
    bea.edit("Second.", "Hers.")
    ann.write(MAIN, draft := ann.read(MAIN) + "% draft\n")
    assert "paper/main.tex: it has changes that are not committed" in ann.fail(*SYNC)
    assert ann.read(MAIN) == draft
    ann.write(".git/info/exclude", "notes.tex\n")
    ann.write("paper/notes.tex", "Mine")
    ann.commit()
    assert "paper/notes.tex: it is not committed, and is in the way" in ann.fail(*SYNC)
    assert ann.read("paper/notes.tex") == "Mine"


REFUSED = """latexmkrc .latexmkrc LatexMkRc sub/latexmkrc .gitattributes .gitmodules dodo.py a.PY
    a.lua a.R Makefile pyproject.toml setup.cfg requirements.txt sitecustomize.pth .github/a.tex
    .githooks/post-merge scripts/a.tex Data/a.tex data/n.txt build/a.tex a.tex. ..\\a.tex c:a.tex
    GIT~1/a.tex elsewhere/a.tex read.tex""".split()


def test_nothing_that_can_run_no_link_and_no_outside_path_comes_in(bea, tmp_path):
    project = TinyProject(tmp_path / "whole")
    project.settings('overleaf = { url = "../overleaf.git" }', paper='"main.tex"')
    (tmp_path / "outside").mkdir()
    (project.root / "elsewhere").symlink_to(tmp_path / "outside")
    project.write("read.tex", "Mine")
    project.analysis('return {"n": len(open("read.tex").read())}')
    project.build("analysis")
    project.commit()
    before = set(project.git("ls-files").split())
    for name in REFUSED:
        bea.write(name, "# from Overleaf\n")
    bea.write("sub/run.tex", "Text").chmod(0o755)
    (bea.root / "link.tex").symlink_to("../outside")
    bea.git("-c", "core.protectNTFS=false", "add", "--all")
    bea.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module.tex")
    bea.git("commit", "--message", "Upload")
    bea.git("push", "origin", "HEAD:main")
    refused = {warning.file for warning in take_in(project).warnings}
    assert refused == {*REFUSED, "link.tex", "module.tex"}
    assert set(project.git("ls-files").split()) - before == {"extra.tex", "main.tex", "sub/run.tex"}
    assert not os.access(project.root / "sub/run.tex", os.X_OK)
    assert project.read("read.tex") == "Mine"
    assert not list((tmp_path / "outside").iterdir())


def test_a_coauthor_cannot_have_data_scripts_or_secrets_sent(ann, bea):
    ann.write("paper/keys.env", "KEY=hidden")
    ann.commit()
    ann.write("paper/draft.tex", "Not committed")
    names = ["keys.env", "draft.tex", "../data/n.txt", "../scripts/trial.py"]
    reads = "".join(rf"\openin\f={name} \closein\f " for name in names)
    bea.edit("Second.", rf"\newread\f{reads}")
    tip, said = bea.tip(), ann.fail(*SYNC)
    assert "paper/keys.env: a document reads it, but a sync does not send it" in said
    assert "paper/draft.tex: a document reads it, and it is not committed" in said
    assert "data/n.txt: a document reads it, and it lies outside" in said
    assert "scripts/trial.py: a document reads it, and it lies outside" in said
    assert bea.tip() == tip


def test_status_names_a_file_that_is_read_from_outside_the_repository(ann):
    ann.write("../styles/far.sty", "")
    entry = '{ main = "paper/main.tex", search = ["../../styles"] }'
    change(ann, '"paper/main.tex"', entry, "pyproject.toml")
    change(ann, "{house}", "{house,far}")
    ann.build()
    assert "far.sty: a document reads it, but" in ann.build("overleaf", "status").err


def test_an_edited_copy_comes_in_and_shell_escape_waits_for_a_reading(ann, bea):
    change(
        ann,
        '"paper/main.tex"',
        '{ main = "paper/main.tex", shell-escape = true }',
        "pyproject.toml",
    )
    bea.edit("House", "Her", "house.sty")
    assert "nothing was built: with shell escape" in ann.fail(*SYNC)
    assert ann.read("paper/house.sty") == "% Her style\n"
    assert ann.read("templates/house.sty") == "% House style\n"
    assert not (ann.root / "build/paper.pdf").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("{}", "it gives no address"),
        ('{ url = "https://git:olp_x@127.0.0.1/p" }', "holds a password or a token"),
        ('{ url = "https://olp_x@127.0.0.1/p" }', "holds a password or a token"),
        ('{ url = "../overleaf.git", folder = ".." }', "is no folder of the project"),
        ('{ url = "../overleaf.git", folder = "data" }', "no document has a plain .tex main file"),
        ('{ url = "../absent.git" }', "Overleaf cannot be read"),
    ],
)
def test_a_wrong_setting_is_named(ann, setting, message):
    ann.settings(f"overleaf = {setting}", paper='"paper/main.tex"')
    said = ann.fail(*SYNC)
    assert message in said
    assert "olp_x" not in said


@pytest.fixture
def served(ann, tmp_path):
    """The bare repository over HTTP on loopback, for the user `git` with the token olp_right."""

    class Bridge(BaseHTTPRequestHandler):
        def do_GET(self):
            if (
                self.headers["Authorization"]
                != f"Basic {base64.b64encode(b'git:olp_right').decode()}"
            ):
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            request = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(tmp_path),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "git",
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers["Content-Type"] or "",
            }
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            reply = subprocess.check_output(["git", "http-backend"], input=body, env=request)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Bridge) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}"
        change(ann, "../overleaf.git", f"{address}/overleaf.git", "pyproject.toml")
        yield address
        server.shutdown()


def test_the_token_reaches_the_server_and_nothing_else(ann, bea, served, tmp_path):
    ann.git("config", "credential.helper", f"store --file='{tmp_path}/stored'")
    assert "settings in OVERLEAF_TOKEN" in ann.fail(*SYNC)
    assert "olp_wrong" not in ann.fail(*SYNC, OVERLEAF_TOKEN="olp_wrong")
    change(ann, "Third.", r'Token: \input|"kpsewhich -var-value OVERLEAF_TOKEN" .')
    trace = tmp_path / "trace"  # of every command line that git starts
    run = ann.build(*SYNC, OVERLEAF_TOKEN="olp_right\n", GIT_TRACE=str(trace))
    assert b"Token:" in bea.files()["main.tex"]
    assert "olp" not in run.text + ann.text()
    assert "git push" in trace.read_text()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if b"olp_right" in path.read_bytes()]
    (tmp_path / "stored").write_text(served.replace("//", "//git:olp_right@") + "\n")
    assert "no new edits" in ann.build("overleaf", "status").out


def test_a_copy_goes_with_the_line_ends_that_overleaf_would_give_it(bea):
    assert bea.files()["house.sty"] == b"% House style\n"
