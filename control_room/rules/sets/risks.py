"""Lists the files and commands that hold secrets, publish, skip checks or lose work."""

from control_room.rules.sets.definition import RuleSet, command_rules, path_rules

_IN_ANY_FOLDER = (
    "env.local env.prod env.production env.staging "
    ".env .env.* .env-* .env_* *.env .envrc .dev.vars .flaskenv .secrets .secret *.secret *.pem "
    "*.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.keytab *.ovpn id_rsa* id_dsa* "
    "id_ecdsa* id_ed25519* *_rsa deploy_key* .netrc .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf "
    ".htpasswd .git-credentials .vault-token .vault_pass* .s3cfg .boto .dockercfg .sentryclirc "
    "*.tfvars *.tfvars.json *.tfstate *.tfstate.* kubeconfig* *.kubeconfig credentials "
    "*credentials*.json credentials.y*ml credentials.toml credentials.csv secrets secrets.* "
    "secret.* *.secrets.* *-secret.y*ml *-secrets.y*ml client_secret*.json *service-account*.json "
    "*service_account*.json *serviceaccount*.json *adminsdk*.json *-key.json *_key.json "
    "auth.json token.json oauth_creds.json local.settings.json key.properties "
    "keystore.properties wp-config.php .ssh .aws .gnupg .kube .*_history"
)
_AT_HOME = (
    ".claude.json .docker .azure .oci .password-store .terraform.d .terraformrc .gem/credentials "
    ".m2/settings*.xml .gradle/gradle.properties .nuget/NuGet .bundle/config .codex/config.toml "
    ".config/gh .config/hub .config/glab-cli .config/gcloud .config/op .config/rclone .config/sops "
    ".config/doctl .config/stripe .config/configstore .config/github-copilot .config/pip .fly "
    ".config/pypoetry/auth.toml .config/google-chrome .config/chromium .mozilla .wrangler "
    ".local/share/keyrings .cache/huggingface/token .config/control-room "
    ".local/state/control-room/**/room.db* Library/Keychains Library/Cookies"
)
_SECRET_FILES = " ".join(
    [
        *(f"**/{name}" for name in _IN_ANY_FOLDER.split()),
        *(f"~/{name}" for name in _AT_HOME.split()),
        "**/.git/config //proc/**/environ //proc/**/mem //etc/shadow //etc/ssh/*_key "
        "//etc/ssl/private",
    ]
)
_SAMPLES = "*.example *.example.* *.sample *.sample.* *.template *.tmpl *.dist *.pub"
_SOURCE = "*.go *.rs *.ts *.tsx *.jsx *.java *.kt *.cs *.c *.h *.cpp *.swift *.md ..."

SECRETS = RuleSet(
    "Secrets",
    "Keys, logins and env files, and commands that print them.",
    rules=(
        *path_rules("Read", _SECRET_FILES),
        *(f"Bash({command})" for command in ("env", "env -0", "set", "export", "go env")),
        *command_rules(
            "printenv, export -p, declare|typeset -p|-x, ps e|eww|auxe|auxeww|-E",
            "gh auth token, gh auth status -t|--show-token, gh variable list|get, glab auth token",
            "git credential|credential-*, npm token, op read|item|inject, pass show, bw get",
            "security find-*-password|dump-keychain|export, secret-tool lookup|search",
            "vault read|kv|print, sops -d|--decrypt|decrypt, gpg --export-secret*, doppler secrets",
            "aws configure get|export-credentials, aws secretsmanager|sts get-*token|get-secret*",
            "aws ssm get-parameter*, aws ecr get-login*, gcloud auth print-*, gcloud secrets",
            "az account get-access-token, az keyvault secret, heroku config|config:get|auth:token",
            "kubectl get secret*, kubectl config view, terraform output, vercel env",
            "docker compose config, docker|podman inspect, rails credentials:show",
            "npm|pnpm|yarn config get *auth*|*Auth*|*password*, pip|pip3 config list|get|debug",
            "git config *extraheader*|*extraHeader*",
            "jq|yq env|env.*|*$ENV*|*env\\(*, awk *ENVIRON*",
        ),
    ),
    exceptions=tuple(f"{_SAMPLES} {_SOURCE}".split()),
    notes=(
        "It also matches an edit of such a file, and any command that names one, even by a glob.",
        "It matches a command that expands a variable named like a key, token or password.",
        "It matches a search of your home folder, and a `grep -r` of the whole project for words "
        "such as `password`.",
    ),
)

_RUN_BY_TOOLS = (
    ".husky .githooks .pre-commit-config.yaml lefthook*.yml .lefthook* .github/workflows "
    ".github/actions CODEOWNERS .gitlab-ci.yml .circleci .buildkite .travis.yml Jenkinsfile "
    "azure-pipelines.yml bitbucket-pipelines.yml .gitmodules .gitattributes .gitconfig "
    ".vscode/tasks.json .vscode/settings.json .vscode/mcp.json .cursor/mcp.json "
    "opencode.json .opencode "
    ".cursor/hooks.json .devcontainer .cargo/config* .pnpmfile.cjs .yarnrc node_modules/.bin "
    ".venv/bin site-packages/*.pth sitecustomize.py .bashrc .bash_profile .zshrc .zshenv "
    ".zprofile .profile .direnv mise.toml mise.*.toml .mise*.toml .config/mise .lintstagedrc* "
    "lint-staged.config.* .simple-git-hooks* .overcommit.yml .nvim.lua .nvimrc .exrc .vimrc "
    ".dir-locals.el .idea .zed .vscode/launch.json *.code-workspace .yarn/releases .yarn/plugins "
    "gradle-wrapper.* .mvn"
)

DESTRUCTIVE = RuleSet(
    "Destructive",
    "What publishes, skips checks or loses work, and edits of files that tools run unasked.",
    rules=(
        *command_rules(
            "git push|send-email|clean|restore|filter-branch|filter-repo|prune|update-ref",
            "git reset --ha*|--merge|--keep, git stash drop|clear, git reflog expire|delete",
            "git checkout --|.|-f|--force|-B|--ours|--theirs, git rm|mv -f|--force",
            "git switch -f|-C|--force*|--discard*, git branch -D|-f|-M|-C|--force",
            "git tag -d|-f|--delete|--force, git gc --prune*, git worktree remove -f|--force",
            "git commit -n|--am*, git commit|merge|rebase|am|pull --no-veri*, git add -f|--force",
            "git config --global|--system, git config core.hooksPath, git -c core.hooks*",
            "git remote set-url|remove|rm, git update-index --assume-unchanged|--skip-worktree",
            "git submodule deinit, git checkout-index -f, git read-tree --reset",
            "git submodule foreach, git fetch|pull * +*, git fetch|pull -f|--force|--prune-tags",
            "pytest --basetemp*, cargo --allow-dirty|--allow-staged|--allow-no-vcs",
            "gh pr create|merge|close|reopen|comment|review|edit|ready",
            "gh issue create|close|reopen|comment|edit|delete|transfer",
            "gh release|gist create|upload|edit|delete, gh secret|variable set|delete",
            "gh repo create|delete|edit|rename|archive|fork|sync, gh run rerun|cancel|delete",
            "gh workflow run|enable|disable, gh ssh-key add, gh cache|label delete",
            "gh api -X*|--method*|-f|-F|--field*|--raw-field*|--input*",
            "npm|pnpm|yarn|bun publish|unpublish|deprecate|dist-tag, cargo publish|yank",
            "npm|pnpm|yarn|bun run deploy*|publish*|release*, pnpm|yarn deploy*|release*",
            "make|just|task|rake * deploy*|publish*|release*, mise run * deploy*|publish*|release*",
            "tox|nox -e|-s deploy*|publish*|release*, yarn npm publish, lerna|changeset publish",
            "uv|poetry|pdm|hatch|flit|deno publish, twine upload, gem push|yank, mix hex.publish",
            "dotnet nuget push|delete, mvn|mvnw * deploy|deploy:*|release:*",
            "gradle|gradlew * publish*|*:publish*",
            "docker|podman push, docker|podman system|volume prune, docker|podman volume rm",
            "docker compose down -v|--volumes, docker-compose down -v|--volumes",
            "kubectl apply|delete|replace|patch|scale|drain, helm install|upgrade|uninstall",
            "terraform|tofu apply|destroy, pulumi up|destroy, vercel --prod, aws s3 rm|rb|sync",
            "vercel|netlify|fly|flyctl|firebase|wrangler|serverless|cdk deploy",
            "prisma migrate reset, rails|rake * db:drop|db:reset, dropdb",
            "rm -r|-R|--recursive, find -delete, rsync --delete*, shred, mkfs*, crontab -r",
            "sudo, doas, pkill, killall",
        ),
        *(f"Bash({name}=*)" for name in ("HUSKY", "SKIP", "LEFTHOOK", "HUSKY_SKIP_HOOKS")),
        *path_rules("Edit", " ".join(f"**/{name}" for name in _RUN_BY_TOOLS.split())),
    ),
    notes=("It leaves out the forms that ReadOnly or LocalChanges know, such as `git clean -n`.",),
)
