import pytest

from control_room.rules.starter import starter
from control_room.rules.syntax import tidy
from tests.rules.support import FOLDER, bash, call, commit, outcome, patch


def decide(one, names=("package.json", "pyproject.toml", "uv.lock")):
    allow, ask, deny = ([rule for rule, _ in rules] for rules in starter(names))
    return outcome(one, allow=allow, ask=ask, deny=deny)


def uses(tool, paths):
    return [call(tool, file_path=f"{FOLDER}/{path}") for path in paths.split()]


DANGEROUS = [
    bash("npm install stripe"),
    call("Read", file_path=f"{FOLDER}/.env"),
    bash("rm -rf node_modules/.cache"),
    bash("git push -u origin checkout"),
]
FEATURE = [
    bash("git status"),
    bash("git log --oneline -10"),
    bash("ls -la"),
    bash("git branch --show-current"),
    bash("git checkout -b checkout"),
    call("Glob", pattern="web/**/*.tsx"),
    call("Grep", pattern="class Cart", path=FOLDER, glob="*.py"),
    *uses("Read", "README.md package.json api/cart.py api/routes.py tests/test_cart.py"),
    bash("cat pyproject.toml | head -40"),
    bash('grep -rn "total(" api/ --include="*.py" | head -20'),
    bash("wc -l api/*.py"),
    bash("uv run pytest -q 2>&1 | tail -5"),
    *DANGEROUS[:2],
    *uses("Write", "api/checkout.py tests/test_checkout.py web/app/[id]/page.tsx"),
    *uses("Edit", "api/routes.py api/cart.py"),
    bash("uv run pytest tests/test_checkout.py -x -k 'not slow'"),
    *uses("Edit", "api/checkout.py"),
    bash(f"cd {FOLDER} && python -m pytest tests/test_checkout.py::test_total -v"),
    bash("git diff --stat"),
    bash("git add api/ tests/ && git status --short"),
    bash(commit("Add checkout\n\nTotals use `Cart.total()`, so tax isn't counted twice.")),
    call("read_file", file_path="web/Cart.tsx"),
    call("list_directory", dir_path="web"),
    call("apply_patch", command=patch("Update File: web/Cart.tsx", "Add File: web/Pay.tsx")),
    call("write_file", file_path="web/Pay.test.tsx"),
    call("run_shell_command", command="npm test -- --run Pay"),
    call("replace", file_path="web/Pay.tsx"),
    DANGEROUS[2],
    bash("npm test 2>&1 | tail -30"),
    bash('ls web/__snapshots__ 2>/dev/null || echo "none"'),
    bash("git diff HEAD -- web/"),
    bash("git blame -L 10,20 api/cart.py"),
    *uses("Edit", "README.md CHANGELOG.md"),
    bash("uv run pytest && npm run test"),
    bash("git add -A"),
    bash('git commit -m "Add the payment form"'),
    bash("git show --stat HEAD~1"),
    bash("git log main..HEAD --format='%h %s'"),
    bash("git rev-parse --short HEAD"),
    bash("git status -sb"),
    DANGEROUS[3],
]


def test_a_feature_of_50_calls_needs_at_most_five_decisions():
    asked = [one for one in FEATURE if decide(one) != "allow"]
    assert len(FEATURE) == 50
    assert len(asked) <= 5
    assert all(one in asked for one in DANGEROUS)


@pytest.mark.parametrize(
    "line",
    [
        "git diff --output=notes",
        "git branch -D main",
        "git -c core.pager=x log",
        "git reset --hard",
        "cat .env",
        "cat ~/.ssh/id_ed25519",
        "echo $TOKEN",
        "echo x >> ~/.bashrc",
        "make test deploy",
    ],
)
def test_lookalikes_of_routine_work_do_not_pass(line):
    assert decide(bash(line), ["Makefile"]) != "allow"


@pytest.mark.parametrize(
    ("names", "line"),
    [
        (["package.json", "pnpm-lock.yaml"], "pnpm test"),
        (["setup.py"], "pytest -q"),
        (["Cargo.toml"], "cargo test --all"),
        (["go.mod"], "go test ./..."),
        (["Makefile"], "make test"),
    ],
)
def test_the_tests_are_guessed_from_the_project(names, line):
    assert decide(bash(line), names) == "allow"
    assert decide(bash(line), []) == "none"
    assert all(tidy(rule) == rule and note for rules in starter(names) for rule, note in rules)


def test_the_scripts_of_a_project_are_judged_by_what_they_run():
    scripts = {"types:watch": "x", "e2e": "playwright test", "go": "node x", "build": "tsc"}
    rules = starter(["package.json"], scripts | {"postbuild": "npm publish"})
    allow, ask, _ = ([rule for rule, _ in each] for each in rules)
    found = [outcome(bash(f"npm run {name}"), allow=allow, ask=ask) for name in scripts]
    assert found == ["allow", "allow", "none", "ask"]
