import pytest

from control_room.rules.judge import Rules
from tests.rules.support import bash, commit, outcome, patch

ALLOW = [
    f"Bash({pattern})"
    for pattern in ("git status", "git commit *", "ls *", "echo *", "cat *", "cd *", "timeout *")
]
PUSH = ["Bash(git push *)"]


@pytest.mark.parametrize(
    "line",
    [
        "git status",
        "'git' \"sta\"tus  # look",
        "git \\\n  status",
        "ls",
        "ls *.py src/{a,b} ~/x 'é $(x)'",
        "git status && ls -la | cat; echo $?\nls",
        "(cd src && ls) 2>&1",
        "if ls x; then echo yes; else echo no; fi",
        "ls >/dev/null 2>&1 </dev/null",
        "ls &>/dev/null",
        "time ls",
        "until ls x; do echo waiting; done",
        "timeout -s KILL 5 ls",
        'echo "5$ or \\$(x)"',
        "git commit -F - <<'EOF'\n$(x)\nEOF",
        commit('Fix `x` (#12)\n\nDon\'t run $(git push) or "this".'),
        commit("1) one\n2) two") + " && git status",
    ],
)
def test_allowed(line):
    assert outcome(bash(line), allow=ALLOW, deny=PUSH) == "allow"


@pytest.mark.parametrize(
    "line",
    [
        "",
        "git status -s",
        "lsof",
        "./ls",
        "/tmp/git status",
        "ls; rm x",
        "ls & rm x",
        "ls\n\\rm x",
        "ls | cat | cat -n\nrm x >/dev/null",
        "ls\\\nof",
        "ls\rrm x",
        "echo $(ls)",
        "echo `ls`",
        'echo "$\\\n(rm x)"',
        "echo $HOME",
        "echo ${x:=1}",
        "echo $((x))",
        "cat <(ls)",
        "ls > out",
        "ls >& out",
        "ls 2>&1 >>out",
        "{ ls; } > out",
        "cat < in",
        "git status >/dev/null -s",
        "ls &>/dev/null rm x",
        "X=1 ls",
        "PATH=.; ls",
        "for PATH in .; do ls; done",
        "ls() { echo; }",
        "[[ -v x ]] && ls",
        "cat <<EOF\n`rm x`\nEOF",
        "cat <<-EOF\n\t$(rm x)\n\tEOF",
        "cat <<EOF\nE\\\nOF\nrm x\nEOF",
        "git status <<< x",
        "timeout 5 rm x",
        commit("x\nEOF\nrm x"),
        commit('x\nEOF)"; rm x; echo "'),
        commit(')"; rm x; echo "'),
        commit("$(rm x)").replace("'EOF'", "EOF"),
    ],
)
def test_not_allowed(line):
    assert outcome(bash(line), allow=ALLOW) == "none"


@pytest.mark.parametrize(
    ("pattern", "allowed", "refused"),
    [
        ("CI=1 npm test *", "CI=1 npm test -- x", "CI=1 X=2 npm test"),
        ("CI=* make", "CI=true make", "CI=$(id) make"),
        ("echo * > logs/*", "echo a >logs/b", "echo a > logs/../b"),
        ("echo * > out", "echo a > out", "echo a > out > other"),
        ("psql < safe.sql", "psql <safe.sql", "psql"),
        ("echo $(date) *", "echo $(date) x", "echo $(date) $(id)"),
        ('ls "$HOME"', 'ls "$HOME"', "ls $HOME"),
        ("git * main", "git merge --ff main", "git merge main x"),
        ("git diff*", "git diff HEAD", "git d"),
        ("rm build/*", "rm build/a.o", "rm build/a.o src"),
        ("rm *.tmp", "rm a.tmp", "rm src a.tmp"),
        (r"rm \*.tmp", "rm *.tmp", "rm a.tmp"),
        ("rm '*'", 'rm "*"', "rm *"),
        ("sudo apt update", "sudo apt update", "sudo apt upgrade"),
        ("bash -c 'a; b'", 'bash -c "a; b"', "bash -c 'a; c'"),
        ("find *", "find . -name x", r"find . -exec rm {} \;"),
        ("env *", "env", "env rm x"),
        ("export *", "export X", "export PATH=."),
        ("printf *", "printf %s x", "printf -v PATH ."),
        ("uv run *", "uv run pytest", "uv sync"),
        ("*", "anything at all", "anything > out"),
    ],
)
def test_what_a_pattern_spells_out(pattern, allowed, refused):
    assert outcome(bash(allowed), allow=[f"Bash({pattern})"]) == "allow"
    assert outcome(bash(refused), allow=[f"Bash({pattern})"]) == "none"


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "ls && git push origin main",
        "g\\it 'pu'\"sh\"",
        "gi\\\nt push",
        r"$'\x67it' $'pus\150'",
        "git {push,origin}",
        "/usr/bin/git push",
        "GIT push",
        "git -C x -c a=b --no-pager push",
        "git >/dev/null push",
        "X=1 git push",
        "ls\n\\git push",
        "echo $(git push)",
        'echo "`ls` `git push`"',
        r"echo `echo \`git push\``",
        "echo ${x:-`git push`}",
        "echo $((1 + $(git push)))",
        "x=$(git push)",
        "x=(a $(git push))",
        "cat <(git push)",
        "cat <<EOF\n`git push`\nEOF",
        "(git push)",
        "{ git push; }",
        "! git push",
        "time git push",
        "f() { git push; }",
        "for x in a b; do git push; done",
        "case x in a|b) ls;; *) git push;; esac",
        "[[ -n $(git push) ]]",
        "while true; do git push; done",
        "if ls; then while ls; do ls; done fi; git push",
        "bash -lc 'git push'",
        "bash -o pipefail -c \"sh -c 'git push $x'\"",
        "sh <<'EOF'\ngit push\nEOF",
        "bash <<< 'git push'",
        "eval git push",
        "eval 'ls; git push'",
        "trap 'git push' EXIT",
        "env -u X A=1 git push",
        "env -S 'git push'",
        "sudo -Eu root -- git push",
        "sudo --user root git push",
        "su -c 'git push' root",
        "ls | xargs -n 1 git push",
        "xargs -I{} git -C {} push",
        r"find . -exec ls {} + -execdir git push \;",
        "timeout -k 1 5 nice -n 3 nohup command exec git push",
        "watch -n1 'git push'",
        "flock lock git push",
        "uv run --with x git push",
        "git push; echo 'unclosed",
    ],
)
def test_one_denied_command_is_enough(line):
    assert outcome(bash(line), allow=["Bash"], deny=PUSH) == "deny"
    assert outcome(bash(line), allow=["Bash"], ask=PUSH) == "ask"


@pytest.mark.parametrize(
    "line",
    [
        "$GIT push",
        "$(echo git) push",
        "/usr/bin/g?t push",
        "git $verb",
        "git pu*",
        "git pus{g..h}",
        "echo push | xargs git",
        "echo 'git push' | sh",
        'bash -c "$script"',
        'eval "$(ls)"',
        "sudo $x",
        "xargs -I@ sh -c @",
        "git -c alias.p=push p",
        "echo 'unclosed",
        "if ls; then",
        "cat <<E\n$(case a in a) git push;; esac)\nE",
        "ls\0",
    ],
)
def test_what_may_hide_a_denied_command_is_asked(line):
    verdict = Rules(["Bash"], deny=PUSH).judge(bash(line))
    assert (verdict.decision, verdict.rule) == ("ask", PUSH[0])


@pytest.mark.parametrize(
    "line",
    [
        "echo git push",
        "git commit -m 'git push'",
        "git stash push",
        "git --no-pager log --grep push",
        "git add *.py $FILES",
        "sudo echo git push",
        "command -v git push",
        "ls # ; git push",
        "cat <<'EOF' > notes\n$(git push)\nEOF",
        "for f in *.py; do wc $f; done",
        "case $1 in *) ls;; esac",
        "[ -f x ] && [[ $a < b ]] && (( n++ ))",
        "bash build.sh",
    ],
)
def test_a_deny_rule_leaves_other_lines_alone(line):
    assert outcome(bash(line), deny=PUSH) == "none"


@pytest.mark.parametrize(
    ("pattern", "caught", "spared"),
    [
        ("rm -rf *", "rm x -f -r", "rm -r x"),
        ("rm -rf /", "rm -fr /", "rm -rf /tmp/x"),
        ("git push --force *", "git push origin main --force", "git push origin"),
        ("git push", "git -C x push", "git push --dry-run"),
        ("git push*", "git -C x push origin", "git pull"),
        ("* --no-verify *", "git commit --no-verify -m x", "git commit"),
        ("curl *evil*", "curl -s https://evil.test x", "curl https://good.test"),
        ("./scripts/* *", "/srv/scripts/deploy now", "ls scripts/deploy"),
        ("LD_PRELOAD=*", "export LD_PRELOAD=x", "X=1 ls"),
        ("* > /etc/*", "echo x >> /etc/hosts", "echo x > hosts"),
        ("sudo *", "env sudo ls", "echo sudo"),
    ],
)
def test_deny_patterns(pattern, caught, spared):
    assert outcome(bash(caught), deny=[f"Bash({pattern})"]) == "deny"
    assert outcome(bash(spared), deny=[f"Bash({pattern})"]) == "none"


@pytest.mark.parametrize(
    "line",
    [
        "echo x > agents.yaml",
        "echo x >> src/../.git/config",
        "cd .claude && echo x > settings.json",
        "cd - && echo x > settings.json",
        "echo x > agents.y*",
        "bash -c 'echo x > .mcp.json'",
        "echo x | tee ~/.codex/config.toml",
        "cp /tmp/agents.yaml .",
        "sed -i s/a/b/ agents.yaml",
        f"apply_patch <<'EOF'\n{patch('Update File: agents.yaml')}\nEOF",
    ],
)
def test_no_rule_allows_a_line_to_change_settings(line):
    allow = ["Bash", "Bash(echo * > *)", "Bash(echo * >> *)"]
    assert outcome(bash("cd src && echo x > notes"), allow=allow) == "allow"
    assert outcome(bash(line), allow=allow) == "none"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cat .env", "deny"),
        ("wc -l < api/.env", "deny"),
        ("cd ~ && head .ssh/id", "deny"),
        ('cat "$HOME/.ssh/id"', "deny"),
        ("echo x > vendor/a", "deny"),
        ("grep .env .gitignore", "none"),
        ("cat vendor/a", "none"),
    ],
)
def test_file_rules_see_the_files_that_a_line_names(line, expected):
    deny = ["Read(**/.env)", "Read(~/.ssh/**)", "Edit(vendor/**)"]
    assert outcome(bash(line), deny=deny) == expected
