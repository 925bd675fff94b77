"""Describes the programs that only look, and the flags with which they do more."""

from control_room.rules.languages import JQ_READS_MORE
from control_room.rules.sets import git
from control_room.rules.sets.definition import RuleSet, path_rules
from control_room.rules.usage import Usage

_SEARCH_TEXT = "-e --regexp -A -B -C -m --max-count --after-context --before-context"
_LIBRARIES = (
    "~/.cargo/registry/** ~/.cargo/git/checkouts/** ~/.rustup/toolchains/** ~/go/pkg/mod/** "
    "~/.nuget/packages/** ~/.m2/repository/** ~/.pub-cache/hosted/** /usr/include/** "
    "/usr/local/go/**"
)

READ_ONLY = RuleSet(
    "ReadOnly",
    "Reading files, and commands that only look, in the agent's folder and in libraries' sources.",
    (
        Usage(
            "echo, basename, dirname, true, false, :, sleep, seq, tr, exit, break, continue", "text"
        ),
        Usage("printf", "text", never="-v", refuse=r"%\S?n|\[.*[$`]", note="setting no variable"),
        Usage(
            "pwd, whoami, id, uname, nproc, uptime, arch, free, df, sw_vers, which, type", "text"
        ),
        Usage("command", "text", only="", needs="-v -V"),
        Usage("hostname", "text", only="-s -f", most=0),
        Usage("date", "text", only="-u -R -I --utc", text="-d --date", operands=r"\+.*"),
        Usage("set", "text", only="-o", needs="-e -u", operands="pipefail"),
        Usage("set -o pipefail", "text", only="", most=0),
        Usage(
            "ps",
            "text",
            never="-E",
            text="-o -p -u -U --sort --pid --ppid",
            operands="[auxwf]+",
            refuse="env|^-.*(e.*x|x.*e|eww)",
            note="showing no environment",
        ),
        Usage("pgrep", "text", only="-f -l -a -x -c -n -i", text="-P -u"),
        Usage("lsof", "text", never="-D", refuse=r"^\+[mD]|@", note="for no other host"),
        Usage("cd", "names", only="", most=1),
        Usage("ls, stat, realpath, readlink", "names"),
        Usage("test, [", "names", never="-v -R", refuse=r"\[.", note="with no subscript"),
        Usage("du, wc", "names", never="--files0-from"),
        Usage("tree", "names", never="-o -R -l --fromfile", text="-I -P -L"),
        Usage("file", "names", only="-b -i -L --brief --mime --mime-type"),
        Usage(
            "find",
            "names",
            never="-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls -files0-from "
            "-L -follow -f",
            text="-name -iname -path -ipath -wholename -regex -iregex -printf -perm -size -mtime "
            "-mmin",
            whole_flags=True,
        ),
        Usage(
            "fd, fdfind",
            "names",
            never="-x -X --exec --exec-batch -L --follow --base-directory -C",
            text="-t --type -d --max-depth -E --exclude",
            first="pattern",
        ),
        Usage("cat, nl, tac, rev, od, strings, cmp, comm, fold, fmt, expand"),
        Usage("hexdump", never="-f"),
        Usage("head, tail", text="-n -c"),
        Usage("cut", text="-d -f -c -b"),
        Usage("paste", text="-d"),
        Usage("column", text="-s"),
        Usage(
            "diff",
            never="-l --paginate -r --recursive -N --new-file -P --unidirectional-new-file",
            files="-X",
            text="-x --exclude -I",
        ),
        Usage("md5sum, sha1sum, sha256sum, sha512sum, shasum, cksum", never="-c --check"),
        Usage("base64", only="-d -D --decode", text="-w"),
        Usage("xxd", only="-p", text="-l -s -c -g", most=1),
        Usage("uniq", text="-f -s -w", most=1),
        Usage(
            "sort",
            never="-o --output --compress-program --files0-from -T --temporary-directory",
            text="-t -k",
        ),
        Usage(
            "grep, egrep, fgrep",
            never="-R --dereference-recursive -S -d --directories --filter --pager --view "
            "--save-config --config -Q",
            text=f"{_SEARCH_TEXT} --exclude --exclude-dir",
            files="-f --file --include",
            first="pattern",
        ),
        Usage(
            "rg",
            never="--pre --hostname-bin -z --search-zip -L --follow --type-add",
            text=f"{_SEARCH_TEXT} -t --type -T --type-not -r --replace -M --max-depth --sort",
            files="-f --file -g --glob --iglob",
            first="pattern",
        ),
        Usage("sed", only="-n -E -r -u -z --quiet", text="-e --expression", first="sed"),
        Usage("awk, gawk, mawk", only="", text="-F -v", first="awk"),
        Usage(
            "jq",
            never="-f --from-file -L --library-path --run-tests",
            first="jq",
            refuse=JQ_READS_MORE,
        ),
        Usage(
            "node|npm|pnpm|bun|deno|python|python3|uv|pip|cargo|rustc|dotnet|java|ruby|php|"
            "swift|gcc|clang|make|cmake|git|gh|docker|nix --version, go version, node|npm -v, "
            "java -version",
            "text",
            only="",
            most=0,
        ),
        *git.LOOKING,
    ),
    rules=path_rules("Read", f"** {_LIBRARIES}"),
    notes=(
        "A command's paths must be in those places, or be allowed by a Read rule.",
        "It covers nothing that Secrets does.",
        "`find -exec` and `find | xargs` may run these commands on the files that they find.",
    ),
)
