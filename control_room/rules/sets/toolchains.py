"""Describes the commands that build, lint, format and test a project, for each toolchain."""

from control_room.rules.sets.definition import RuleSet
from control_room.rules.usage import Usage

_ROUTINE = (
    "test|tests|spec|unit|lint|check|checks|typecheck|type-check|types|tsc|build|compile|fmt|"
    "format|prettier|eslint|vet|clippy|coverage|cov|verify|validate|help"
)
_NOT_ROUTINE = (
    "deploy|publish|release|push|upload|ship|prod|stag|live|remote|install|migrat|db|database|"
    "seed|reset|drop|clean|purge|nuke|delete|destroy|docker|image|sign|send|commit|tag|bump|sync"
)
TASK = rf"(?i:(?!.*(?:{_NOT_ROUTINE}))(?:\w+:)?(?:{_ROUTINE})(?:[:_-][^\W_]+)*)"
"""Matches a routine task's name, such as `test:unit` or `css:build`, but not `build:deploy`."""
_TASK_NOTE = "for tasks named like test, lint, build or format, and not like deploy, db or clean"
# Flags of these kinds load code, run a program, reach a host or delete a folder.
_DOES_MORE = (
    r"://|\b(prod|production|staging)$|"
    r"^--?[\w.-]*(?i:exec|shell|require|import|loader|plugin|preload|script|registry|index|"
    r"node-?options|inspect|eval|global|setup|teardown|runner|command|cmd|publish|deploy|upload|"
    r"host|userconfig|empty|clean|prod|allow-|unsafe)"
)
_NOTE = "with no flag that loads code, runs a program or reaches a host"


def _tool(commands: str, never: str = "", text: str = "", *, whole_flags: bool = False) -> Usage:
    """Describe a tool that takes files, and any flags but the harmful ones."""
    return Usage(
        commands, "works", never, text=text, refuse=_DOES_MORE, whole_flags=whole_flags, note=_NOTE
    )


def _bare(commands: str, only: str = "", text: str = "") -> Usage:
    """Describe a command that is safe only with a few flags, and no operand."""
    return Usage(commands, "works", only=only, text=text, most=0)


def _tasks(commands: str, only: str = "", files: str = "", tasks: str = TASK) -> Usage:
    """Describe a task runner, which takes each operand for a further task."""
    return Usage(commands, "works", only=only, files=files, operands=tasks, note=_TASK_NOTE)


def _set(name: str, what: str, *usages: Usage, runners: str = "") -> RuleSet:
    return RuleSet(
        name,
        f"Building, linting, formatting and testing {what}.",
        usages,
        tuple(filter(None, runners.split(", "))),
        notes=("Every path must be in the agent's folder, and be no secret or guarded file.",),
    )


SCRIPT = "<task>"
"""In a usage's command, stands for the name of a routine task."""
_NODE_NEVER = "-r -g --env-file --outDir --script-shell --node-options --userconfig"

TOOLCHAINS = (
    _set(
        "GoTasks",
        "Go",
        Usage(
            "go build|test|vet|list|fmt|doc",
            "works",
            never="-exec -toolexec -vettool -overlay -modfile -gccgoflags -compiler -C -http",
            text="-run -bench -skip",
            refuse=r"-ext(ld|ar)|-linkmode|-toolexec|@|-(gc|asm|ld)flags=.*-o\b",
            whole_flags=True,
            note="with no linker of its own, and no other version of a module",
        ),
        Usage(
            "go env GOPATH|GOROOT|GOMODCACHE|GOMOD|GOOS|GOARCH|GOVERSION", "names", only="", most=0
        ),
        Usage("go mod tidy|download|verify|graph|why", "works", only="-v -m -x", refuse="@"),
        _tool(
            "gofmt, gofumpt, goimports, staticcheck, golangci-lint run|fmt, go tool cover",
            whole_flags=True,
        ),
    ),
    _set(
        "RustTasks",
        "Rust",
        Usage(
            "cargo build|check|test|clippy|fmt|doc|bench|tree|metadata, cargo nextest run, rustfmt",
            "works",
            never="--config -Z -C --open --allow-dirty --allow-staged --allow-no-vcs --registry",
            text="-p -F -j -D -W -A -E",
        ),
    ),
    _set(
        "NodeTasks",
        "JavaScript and TypeScript",
        _tool(
            f"npm|pnpm|yarn|bun run {SCRIPT}, pnpm|yarn {SCRIPT}, npm|bun test, deno task {SCRIPT}",
            _NODE_NEVER,
            "-t --testNamePattern --grep",
        ),
        _tool(
            "tsc, vue-tsc, svelte-check, eslint, oxlint, prettier, stylelint, markdownlint, jest, "
            "vitest, mocha, ava, biome check|lint|format|ci, playwright test, "
            "vite|next|astro build",
            "-r --init --outDir --ui --api --coverageDirectory --coverage.reportsDirectory",
            "-t --testNamePattern -g --grep",
        ),
        _tool("deno test|lint|fmt|check", "-A"),
        Usage("node", "works", only="", needs="--test --check"),
        _tasks("turbo run", "--force --continue", "--filter"),
        _bare("npm ci", "--ignore-scripts --silent --no-audit --no-fund"),
        Usage(
            "pnpm|yarn|bun install", "works", only="", needs="--frozen-lockfile --immutable", most=0
        ),
        Usage(
            "npm|pnpm ls|list|outdated|why|view|info",
            "names",
            only="--json --depth --all",
            operands=r"(@[\w.-]+/)?\w[\w@.^~-]*",
        ),
        _bare("npm|pnpm audit", "--json"),
        runners="npx, bunx, pnpm exec, pnpm, yarn, bun run, node_modules/.bin/",
    ),
    _set(
        "PythonTasks",
        "Python",
        _tool(
            "pytest",
            "-p -o --override-ini --basetemp --pastebin --pdb --pdbcls --tx --pyargs",
            "-k -m",
        ),
        _tool("mypy, pyright, basedpyright, ty check", "--install-types"),
        _tool(
            "ruff check|format, black, isort, flake8, unittest, py_compile, coverage report|html, "
            "pylint",
            "--init-hook --evaluation -d",
        ),
        Usage("python|python3 manage.py test|check", "works", only="--keepdb", text="-k -v"),
        Usage("json.tool", only="--sort-keys --compact", text="--indent", most=1),
        _bare("pre-commit run", "-a --all-files --show-diff-on-failure"),
        _bare(
            "uv sync|lock|tree|build, poetry check|show|build, pdm list",
            "-q --quiet --frozen --locked --check --dev --all-extras --all-groups",
            "--extra --group",
        ),
        Usage("pip|pip3 list|show|check, uv pip list|show|check", "names", only="--outdated"),
        runners="uv run, poetry run, pdm run, pipenv run, hatch run, python -m, python3 -m, "
        ".venv/bin/, venv/bin/",
    ),
    _set(
        "DotnetTasks",
        ".NET",
        Usage(
            "dotnet build|test|restore|format, dotnet sln list",
            "works",
            only="--no-build --no-restore --nologo -nologo --no-incremental --verify-no-changes "
            "--list-tests --blame -warnaserror -clp",
            text="-c --configuration -v --verbosity -f --framework --filter -r --runtime",
            files="-l --logger --collect -o --output --project --results-directory",
            refuse="^@|://",
            whole_flags=True,
        ),
    ),
    _set(
        "JavaTasks",
        "with Gradle or Maven",
        Usage(
            "gradle|./gradlew",
            "works",
            only="-q -i -s --quiet --info --stacktrace --offline --no-daemon --continue --console "
            "--parallel --rerun-tasks",
            text="--tests -x",
            operands=r"(?i)(?!.*(publish|deploy|upload|push|install|image|docker))(:?[\w-]+:)*:?"
            r"(clean|tasks|dependencies|classes|detekt|(test|check|build|assemble|compile|lint|"
            r"ktlint|spotless)\w*)",
            note="for tasks such as test, check, build and assemble",
        ),
        Usage(
            "mvn|./mvnw",
            "works",
            only="-q -B -e -o -am -ntp --quiet --batch-mode --offline -Dtest -DskipTests",
            text="-pl -T",
            operands="clean|validate|compile|test-compile|test|package|verify|dependency:tree|"
            "spotless:(check|apply)|checkstyle:check",
            whole_flags=True,
            note="for phases up to verify",
        ),
    ),
    _set(
        "RubyTasks",
        "Ruby",
        _tool("rspec, rubocop, standardrb, rails test", "-r -I -e --environment"),
        _tasks("rake"),
        _bare("bundle check|list|outdated"),
        runners="bundle exec, bin/",
    ),
    _set(
        "PhpTasks",
        "PHP",
        _tool(
            f"phpunit, pest, phpstan, psalm, phpcs, pint, php-cs-fixer fix, php artisan test, "
            f"php -l, composer {SCRIPT}, composer run {SCRIPT}, composer show",
            "-d -r --bootstrap --env",
            "--filter",
        ),
        runners="vendor/bin/",
    ),
    _set(
        "SwiftTasks",
        "Swift",
        Usage(
            "swift build|test",
            "works",
            only="-v -q --verbose --parallel --skip-build --build-tests --enable-code-coverage",
            text="-c --configuration --filter --skip --target --product",
        ),
        _tool("swiftlint, swiftformat, swift format"),
    ),
    _set(
        "ElixirTasks",
        "Elixir",
        _tool("mix test|compile|format|credo|dialyzer"),
        _bare("mix deps.get"),
    ),
    _set("DartTasks", "Dart and Flutter", _tool("dart|flutter test|analyze|format")),
    _set(
        "NativeTasks",
        "with CMake or Zig",
        Usage("cmake --build", "works", only="-j --parallel", text="--config"),
        Usage("cmake", "works", only="", text="-G", files="-S -B", most=0),
        Usage("ctest", "works", only="-j -V --output-on-failure", text="-R -E", files="--test-dir"),
        _bare("zig build, zig build test", text="--summary"),
        _tool("zig fmt|test, clang-format"),
    ),
    _set(
        "NixTasks",
        "Nix",
        Usage(
            "nix build|eval|fmt, nix flake check|show|metadata",
            "works",
            only="-L --json --raw --no-link --no-build --show-trace --dry-run --all-systems --",
            operands=r"\.(#[^:]*)?|[\w./-]+\.nix",
            note="for the project's own flake",
        ),
        Usage("nix-instantiate --parse", "works", only=""),
        _tool("nixfmt, alejandra, statix check, deadnix, treefmt"),
    ),
    _set(
        "MakeTasks",
        "with make, just, task or mise",
        _tasks("make", "-j -k -s -B --no-print-directory", tasks=rf"{TASK}|all|\d+"),
        _tasks("just, task, mise run", "-l --list"),
        _bare("mise tasks"),
        _tool("shellcheck, shfmt, shellspec, bats", "-s -e"),
    ),
)
