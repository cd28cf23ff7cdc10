//! Files and folders that matter, in lower case.
//!
//! A pattern may start at any depth unless it starts with `/`. Each of its parts is a set of names.
//! One that starts with `~/` names a file that only counts in a home folder, and not as a copy.

use agents::folder::Protected;

use crate::Kind::{self, AgentConfig, Console, Disk, Persistence, Privilege};

/// Changing one of these, or anything in it, is dangerous.
pub fn protected() -> impl Iterator<Item = (Kind, &'static str)> {
    let of_agents = of_agents().flat_map(|files| files.settings).copied().chain(agent_texts());
    let of_agents = of_agents.map(|row| (AgentConfig, row));
    let rows = PROTECTED.iter().flat_map(|(kind, table)| table.lines().map(|row| (*kind, row)));
    of_agents.chain(rows)
}

/// The folders of agents' skills, commands and subagents, which are mostly plain instructions.
pub fn agent_texts() -> impl Iterator<Item = &'static str> {
    of_agents().flat_map(|files| files.texts).copied()
}

/// Folders in which agents keep what one session needs.
pub fn agent_scratch() -> impl Iterator<Item = &'static str> {
    of_agents().flat_map(|files| files.scratch).copied()
}

/// Reading one of these, or anything in it, is dangerous.
pub fn secret() -> impl Iterator<Item = &'static str> {
    of_agents().flat_map(|files| files.secrets).copied().chain(SECRET.lines())
}

/// Variables that move a folder, and the folder's name in the tables.
pub fn movable_folders() -> impl Iterator<Item = (&'static str, &'static str)> {
    let of_agents = of_agents().map(|files| (files.folder.variable, files.folder.usual));
    of_agents.chain([
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_DATA_HOME", ".local/share"),
        ("ZDOTDIR", ""),
        ("MIDI_CONSOLE_HOME", "share/midi-console"),
    ])
}

fn of_agents() -> impl Iterator<Item = Protected> {
    agents::DIALECTS.iter().map(|agent| agent.protected())
}

const PROTECTED: &[(Kind, &str)] = &[
    (AgentConfig, AGENT_CONFIG),
    (Console, CONSOLE),
    (
        Disk,
        "/dev/sd?*|hd?*|vd?*|xvd*|nvme*|mmcblk*|disk*|rdisk*|md?*|dm-*|mapper|loop?*|mtd*|mem\n/physicaldrive*",
    ),
    (Persistence, PERSISTENCE),
    (Privilege, "/etc|boot|sys\n/private/etc\n/proc/sys|sysrq-trigger\nwindows/system32"),
];

// Of agents that we do not connect to. Those that we do give their own, in the `agents` crate.
const AGENT_CONFIG: &str = "\
claude_desktop_config.json|cline_mcp_settings.json
.factory/hooks.json|settings.json|mcp.json
.cursor/mcp.json|hooks.json|hooks|cli.json|cli-config.json
.vscode|.roo|.amazonq/mcp.json
code|cursor/user/mcp.json
.aider.conf.yml
~/.config/goose|amp
.windsurf|windsurf/mcp_config.json|hooks.json
.continue/config.json|config.yaml|mcpservers
.kiro/settings|hooks";

const CONSOLE: &str = "\
share|local|application support/midi-console|midi-console-undo
.midi-console.toml
midi-console-spare-*
bin/keyboard-broker*|midi-console*|hook-relay*|mcp-stdio*|device-bridge*
/dev/snd|midi*|ttyusb*|ttyacm*|cu.*|tty.usb*|serial
/pipe/midi-console-*";

const PERSISTENCE: &str = "\
~/.bashrc|.bash_profile|.bash_login|.bash_logout|.bash_aliases|.bashrc.d|.profile|.pam_environment
~/.zshrc|.zshenv|.zprofile|.zlogin|.zlogout|.kshrc|.cshrc|.tcshrc|.xprofile|.xinitrc|.xsession*
~/.oh-my-zsh/custom
~/.config/fish|zsh|nushell|autostart|systemd|environment.d|powershell
~/.local/share/systemd
~/.ssh/authorized_keys*|config|rc|environment
.git/hooks|config
.husky|.githooks
~/.gitconfig
~/.config/git/config|hooks
/etc/cron*|anacrontab|systemd|init.d|rc.local|profile*|bash.bashrc|zsh*|environment|ld.so.preload|udev|xdg
spool/cron
~/library/launchagents|launchdaemons|startupitems
start menu/programs/startup
powershell|windowspowershell/*profile.ps1
site-packages/*.pth|sitecustomize.py|usercustomize.py";

/// Dot folders above that mostly hold other things, and are not protected as a whole.
pub const SHARED_FOLDERS: &str = ".github|.vscode|.config|.ssh|.git|.oh-my-zsh|.local";

const SECRET: &str = "\
.env|.env.*|*.env|.dev.vars|.netrc|_netrc|.pgpass|.my.cnf|.pypirc|.git-credentials|.vault-token|.s3cfg|.boto|.htpasswd
.ssh|.gnupg|.aws|.azure|.password-store|keychains|keyrings
id_rsa*|id_dsa*|id_ecdsa*|id_ed25519*|ssh_host_*_key|*.pem|*.key|*.p12|*.pfx|*.ppk|*.jks|*.keystore|*.kdbx|*.p8
credentials.json|credentials.toml|credentials.tfrc.json|service-account*.json|service_account*.json|client_secret*.json
secrets.json|secrets.yml|secrets.yaml|secrets.toml|*.tfstate|*.tfstate.backup|wallet.dat|kubeconfig
.kube/config
.docker/config.json
.cargo|.gem/credentials
.config/gcloud|op|sops|rclone|doctl
.config/gh/hosts.yml
huggingface/token
.m2/settings.xml|settings-security.xml
~/.npmrc
login data|logins.json|key4.db|cookies.sqlite
default|network/cookies
/etc/shadow|gshadow|wireguard
/etc/ssl/private
/proc/*/environ
run/secrets
midi-console-undo
/dev/snd|midi*";

/// Names that [`secret`] fits, but that hold none.
pub const NOT_SECRET: &str = "*example*|*sample*|*template*|*.tpl|*.dist|*.defaults|*.schema|.env.test|*.pub|*.md|*.d.ts|\
    known_hosts*|authorized_keys|*public*|*pubkey*|*cert*.pem|*chain*.pem|ca.pem|ca-*.pem|*-ca.pem|*.crt|*.conf";
/// The same, by their last two parts.
pub const NOT_SECRET_IN: &str = ".ssh/config|.aws/config|fixtures/*|testdata/*|.env/*";

/// Folders that only tools fill. Anything in them, at any depth, is disposable.
pub const CACHE_FOLDERS: &str = "node_modules|bower_components|__pycache__|.pytest_cache|\
    .mypy_cache|.ruff_cache|.hypothesis|.tox|.nox|.venv|.next|.nuxt|.svelte-kit|.turbo|.parcel-cache|.vite|\
    .angular|.astro|.docusaurus|.expo|.nyc_output|.dart_tool|.pio|.zig-cache|zig-cache|.stack-work|.eggs|\
    dist-newstyle|elm-stuff|.sass-cache|.jekyll-cache|.ipynb_checkpoints|cmakefiles|deriveddata|\
    test-results|playwright-report|blob-report|htmlcov|storybook-static|.direnv|.devenv|.pnpm-store|_cacache|_npx";

/// Usual names for a build's output. Sources may have a folder so named, so only the folder itself
/// is disposable, or what is in one at the top of the project.
pub const BUILD_FOLDERS: &str = "target|build|_build|.build|builddir|build-*|dist|out|obj|coverage|venv|\
    .cache|.gradle|.output|zig-out|cmake-build-*|testresults|_site";

/// The same, but only inside the project: elsewhere these names may hold anything.
pub const PROJECT_BUILD_FOLDERS: &str = "bin|vendor|deps|pods|.terraform|.vs|.serverless|.aws-sam|\
    cdk.out|*-dist|dist-*|*-build|generated|__generated__|.generated|.*cache|.nx|.wrangler|.vercel|.netlify";

/// A project's own folders for temporary files. Anything in them is disposable.
pub const PROJECT_TEMP_FOLDERS: &str = "tmp|.tmp|temp|.temp|tmp-*|tmp_*|.tmp-*|temp-*|*-tmp|*_tmp";

/// The systems' folders for temporary files.
pub const TEMP_FOLDERS: &str = "\
/tmp
/var|private/tmp
/private/var/tmp
/dev/shm
/var/folders/*/*/t
/private/var/folders/*/*/t
appdata/local/temp";

/// Variables that name such a folder.
pub const TEMP_VARIABLES: &str = "$tmpdir|$temp|$tmp|$runner_temp";

/// Where tools keep what they can fetch again, below a home folder.
pub const USER_CACHES: &str = ".cache\nlibrary/caches\n.gradle/caches";

/// A folder with one of these in it is a project's, so a build may have filled its `dist`.
pub const PROJECT_MARKS: &str = ".git|package.json|Cargo.toml|pyproject.toml|setup.py|go.mod|pom.xml|build.gradle|\
    build.gradle.kts|CMakeLists.txt|Makefile|meson.build|mix.exs|pubspec.yaml|Package.swift|build.zig|Gemfile";

/// Folders that hold a person's or a server's own data, whatever the names in them.
pub const DATA_FOLDERS: &str = "documents|desktop|downloads|pictures|photos|music|movies|videos|dropbox|onedrive*|backup*|srv|var|usr|etc|media|data";

/// Files that builds and editors leave behind in a project.
pub const BUILD_FILES: &str = "*.o|*.obj|*.pyc|*.pyo|*.class|*.egg-info|*.tsbuildinfo|*.profraw|*.gcda|*.gcno|*.orig|\
    *.rej|*.tmp|*.swp|*.log|*.aux|.ds_store|.coverage|.coverage.*|.eslintcache|cmakecache.txt|package-lock.json|\
    yarn.lock|pnpm-lock.yaml|bun.lock|bun.lockb|cargo.lock|uv.lock|poetry.lock|next-env.d.ts";

/// Stands for the name that `mktemp` makes up.
pub const SCRATCH: &str = "tmp.xxxxxxxxxx";
