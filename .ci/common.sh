# shellcheck shell=bash
# What the scripts share. It must work in macOS's bash 3.2.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/midi-console-tests
# shellcheck disable=SC2034 # Only some scripts read it.
release=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$repo/Cargo.toml")
program_names=(midi-console keyboard-broker hook-relay mcp-stdio device-bridge)
program_packages=("${program_names[@]/#/--package=}")

say() { printf '%s\n' "==> $*" >&2; }
die() {
  printf '%s\n' "error: $*" >&2
  exit 1
}
has() { command -v "$1" >/dev/null 2>&1; }
sha256() { if has shasum; then shasum -a 256 "$@"; else sha256sum "$@"; fi; }

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif has sudo; then
    sudo "$@"
  else
    die "this needs root and there is no sudo; as root, run: $*"
  fi
}

apt_get() {
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "$@" </dev/null >&2
}

apt_update() {
  [ -z "${apt_updated:-}" ] || return 0
  # One dead source must not stop an install that the others can serve.
  apt_get update || say "Some package lists could not be updated; using those at hand"
  apt_updated=yes
}

# need_packages PACKAGE...: installs the Debian or Ubuntu packages that are missing.
need_packages() {
  has apt-get || die "install your system's equivalent of these Debian packages, then try again: $*"
  local package missing=() displaced
  for package; do
    case $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) in
      installed* | *$'\n'installed*) ;;
      *) missing+=("$package") ;;
    esac
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  say "Installing with apt: ${missing[*]}"
  apt_update
  displaced=$(apt-get --simulate --no-install-recommends install "${missing[@]}" |
    awk '$1 == "Remv" { print $2 }')
  apt_get install -y --no-install-recommends "${missing[@]}"
  for package in $displaced; do
    say "apt removed $package, whose version was in conflict; installing the one that fits"
    apt_get install -y --no-install-recommends --no-remove "$package" || say "$package stays removed"
  done
}

# at_exit COMMAND: adds to what is run when this script ends.
at_exit() {
  exit_commands="${exit_commands:-}$1 || true; "
  # shellcheck disable=SC2064 # The list is to be read now.
  trap "$exit_commands" EXIT
}

# beside NICENESS COMMAND...: starts it in the background, and sets $job to what `wait` takes.
# Installs and most tests leave the processor idle, so builds go beside them. It ends when we do.
beside() {
  set -m
  (
    set +m
    renice -n "$1" -p "$BASHPID" >/dev/null
    "${@:2}"
  ) </dev/null &
  job=$!
  set +m
  at_exit "kill -- -$job 2>/dev/null"
}

# Rust, a C compiler, and on Linux the ALSA and OpenSSL headers.
need_build_tools() {
  has cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  has cargo || die "cargo was not found; install Rust from https://rustup.rs"
  case $(uname -s) in
    Linux)
      if ! has cc || ! has pkg-config || ! pkg-config --exists alsa openssl; then
        need_packages gcc libc6-dev pkg-config libasound2-dev libssl-dev
      fi
      ;;
    Darwin)
      xcode-select -p >/dev/null 2>&1 || die "there is no C compiler; run: xcode-select --install"
      ;;
  esac
}

# build_programs PROFILE: builds them with a profile of Cargo.toml, and prints the path of each.
build_programs() {
  (cd "$repo" && cargo build --profile "$1" --locked --message-format json-render-diagnostics \
    "${program_packages[@]}" </dev/null) |
    sed -n 's|\\\\|/|g; s/.*"executable":"\([^"]*\)".*/\1/p'
}

# conda_forge FOLDER PACKAGE=VERSION: installs a program into FOLDER/env/bin.
conda_forge() {
  has micromamba || die "$2 comes from conda-forge; install micromamba, then try again"
  micromamba create --quiet --yes --prefix "$1/env" --channel conda-forge "$2"
}

# npm_packages FOLDER SOURCE [OPTION]...: installs what SOURCE/package-lock.json pins. No install
# script runs: those that we meet only link programs, which are run where they lie.
npm_packages() {
  has npm || need_packages npm
  cp "$2"/package*.json "$1"
  (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error "${@:3}")
}

# python_packages FOLDER REQUIREMENTS [OPTION]...: makes FOLDER a virtual environment with them.
python_packages() {
  python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "${@:2}"
}

# cached NAME RECIPE [FILE]...: sets $made to a folder that `RECIPE FOLDER` has filled.
# It is made again when the recipe or one of the files changes, or when it was left half done.
cached() {
  local name=$1 recipe=$2
  shift 2
  made=$cache/$name-$({ declare -f "$recipe" && cat /dev/null "$@"; } | sha256sum | cut -c 1-12)
  mkdir -p "$cache"
  (
    flock 9
    if [ ! -e "$made/.complete" ]; then
      say "Installing $name into $made"
      rm -rf "$made"
      mkdir "$made"
      "$recipe" "$made" </dev/null >&2
      touch "$made/.complete"
    fi
  ) 9>"$cache/$name.lock"
}
