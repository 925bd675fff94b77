"""Describes the uses of git and gh that only look, and those of git that lose no work."""

from control_room.rules.languages import JQ_READS_MORE
from control_room.rules.sets.definition import RuleSet
from control_room.rules.usage import Usage

_RUNS_OR_WRITES = "--output --ext-diff --no-index --show-signature --help"
_LOG_TEXT = "--grep --author --committer --since --until --after --before -S -G -n"
_LIST_FLAGS = "--sort --format --contains --no-contains --merged --no-merged --points-at --color"
_BRANCH_FLAGS = f"-a -r -v --all --remotes --verbose --show-current --no-color {_LIST_FLAGS}"
_REF = r"\w[\w./@^~-]*"
_REMOTE_OR_BRANCH = r"\w[\w.-]*(/\w[\w.-]*)*"
_OTHER_HOST = r"://(?!github\.com/)|^(--repo=|-R)?[\w-]+\.[\w.:-]+/[^/]+/|^(--repo=|-R)?\w+@\S+:"
_GH_TEXT = "-q --jq --json -t --template"
_GH_READS_MORE = rf"^-\w*q.|{JQ_READS_MORE}"
_GH_NOTE = "on no other host, and with a filter that reads no variable"

LOOKING = (
    Usage(
        "git diff|log|show|whatchanged|shortlog|rev-list|range-diff|diff-tree|diff-index|"
        "diff-files|cherry, git stash list|show, git reflog show",
        never=_RUNS_OR_WRITES,
        text=_LOG_TEXT,
        files="-L -O",
    ),
    Usage("git blame|annotate", never=_RUNS_OR_WRITES, text="-L", files="-S"),
    Usage("git cat-file", only="-p -t -s -e"),
    Usage(
        "git status|ls-files|ls-tree|rev-parse|merge-base|describe|name-rev|show-ref|show-branch|"
        "for-each-ref|check-ignore|check-attr|count-objects|version, git worktree list, "
        "git submodule status, git lfs ls-files|status",
        "names",
        never="--help",
    ),
    Usage(
        "git grep",
        never="-O --open-files-in-pager --no-index --untracked --no-exclude-standard --help",
        text="-e -A -B -C -m",
        files="-f",
        first="pattern",
    ),
    Usage("git reflog", "names", only="--all --oneline --date --format", text="-n", most=0),
    Usage("git branch", "names", only=_BRANCH_FLAGS, most=0),
    Usage(
        "git branch",
        "names",
        only=_BRANCH_FLAGS,
        needs="-l --list --contains --no-contains --merged --no-merged --points-at",
    ),
    Usage("git tag", "names", only=f"-n {_LIST_FLAGS}", most=0),
    Usage("git tag", "names", only=f"-n {_LIST_FLAGS}", needs="-l --list --contains --points-at"),
    Usage("git remote", "names", only="-v --verbose", most=0),
    Usage("git remote get-url|show", "names", only="-n --push --all", operands=r"\w[\w-]*"),
    Usage("git symbolic-ref", "names", only="-q --quiet --short", most=1),
    Usage("git clean", "names", only="-d -x -X", needs="-n --dry-run"),
    Usage(
        "git config, git config get",
        "names",
        only="--get --get-all --local --global --show-origin --show-scope --bool",
        operands=r"(user|core|init|branch|pull|push|commit|merge|diff)\.[\w./-]+|remote\.\w+\.url",
        most=1,
        note="for a setting that holds no login",
    ),
    Usage(
        "gh pr view|list|diff|checks|status, gh issue view|list|status, gh run view|list|watch, "
        "gh repo|release|workflow view|list, gh label|cache|ruleset list, gh status, "
        "gh search code|commits|issues|prs|repos",
        "text",
        never="-w --web",
        text=_GH_TEXT,
        refuse=f"{_OTHER_HOST}|{_GH_READS_MORE}",
        note=_GH_NOTE,
    ),
    Usage("gh auth status", "text", only="", most=0),
    Usage(
        "gh api",
        "text",
        only="--paginate --slurp -i --include --silent",
        text=f"{_GH_TEXT} -H --header --cache",
        operands=r"(?!.*(/(secret[\w-]*|variables|keys|hooks|[\w-]*tokens?)\b(?![.-])|%[0-7]))"
        r"/?\w[^:]*(\?.*)?",
        most=1,
        refuse=f"://|(?i:override)|{_GH_READS_MORE}",
        note=f"{_GH_NOTE}; not for secrets, variables, keys or hooks",
    ),
    Usage(
        "gh api graphql",
        "text",
        only="--paginate --slurp",
        text=f"{_GH_TEXT} -f -F --field --raw-field",
        most=0,
        refuse=f"mutation|=@|{_GH_READS_MORE}",
        note="with no mutation, and no field from a file",
    ),
)

LOCAL_CHANGES = RuleSet(
    "LocalChanges",
    "Staging, committing, branching, fetching and making folders. None publishes or loses work.",
    (
        Usage("mkdir, touch", "works", only="-p -v"),
        Usage("git add", only="-A -u -v -n -N --all --update --verbose --intent-to-add --"),
        Usage(
            "git commit",
            only="-a -q -s -v --all --quiet --signoff --verbose --allow-empty --no-edit --",
            text="-m --message --trailer --fixup",
            files="-F --file",
        ),
        Usage("git mv", "works", only="-v -k --"),
        Usage("git restore", "names", only="-q --", needs="-S --staged"),
        Usage("git reset", "names", only="-q", most=0),
        Usage("git reset HEAD", "names", only="-q --"),
        Usage("git branch", "names", only="", operands=_REF, most=2),
        Usage("git switch", "names", only="-c -q -t --create --track", operands=f"{_REF}|-"),
        Usage("git checkout", "names", only="-q -t --track", needs="-b", operands=_REF, most=2),
        Usage(
            "git checkout",
            "names",
            only="-q",
            operands=r"main|master|trunk|develop|-|(feat|feature|fix|bugfix|chore)/[\w-]+",
            most=1,
            note="to a name that is plainly a branch's, since a file's name discards its changes",
        ),
        Usage(
            "git fetch",
            "names",
            only="-q -v -t --quiet --all --tags --no-tags --depth --unshallow",
            operands=_REMOTE_OR_BRANCH,
            note="from a named remote",
        ),
        Usage(
            "git pull",
            "names",
            only="-q --quiet --ff-only --no-edit --no-rebase",
            operands=_REMOTE_OR_BRANCH,
            note="from a named remote",
        ),
        Usage("git stash", "names", only="-q", text="-m --message", most=0),
        Usage("git stash push|pop|apply", "names", only="-q --", text="-m --message"),
    ),
)
