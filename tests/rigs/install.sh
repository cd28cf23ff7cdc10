# shellcheck shell=bash disable=SC2154 # $repo and $made come from .ci/common.sh.
# Installs the rigs, and exports the variables by which the tests find them.

rigs=$repo/tests/rigs
# shellcheck source=tests/rigs/uno/uno.sh
. "$rigs/uno/uno.sh"
# shellcheck source=tests/rigs/mqtt/mqtt.sh
. "$rigs/mqtt/mqtt.sh"

# Those that come from apt, PyPI and npm.
install_rigs() {
  # depmod and modprobe are not on an ordinary user's PATH.
  local PATH=$PATH:/usr/sbin:/sbin
  need_packages alsa-utils bubblewrap busybox-static cpio git kmod qemu-system-x86 tmux xz-utils zstd
  need_packages dbus-bin dbus-daemon dunst fonts-dejavu-core xvfb
  need_packages chromium ffmpeg fish jq man-db unzip zip zsh

  bwrap --ro-bind / / --unshare-net true || die "bubblewrap cannot make a network namespace;" \
    "see \"Namespaces\" in docs/contributing/rigs.md"

  cached claude-code install_claude "$rigs"/claude/package*.json
  export MIDI_CONSOLE_RIG_CLAUDE=$made/node_modules/@anthropic-ai/claude-code-linux-x64/claude

  cached codex install_codex "$rigs"/codex/package*.json
  export MIDI_CONSOLE_RIG_CODEX=$made/node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex

  cached dsh install_dsh "$rigs"/dsh/package*.json
  export MIDI_CONSOLE_RIG_DSH=$made/node_modules

  cached agents install_agents "$rigs"/agents/package*.json
  export MIDI_CONSOLE_RIG_AGENTS=$made/node_modules

  cached mcp-sdk install_mcp_sdk "$rigs/mcp-sdk/requirements.txt"
  export MIDI_CONSOLE_RIG_MCP_SDK=$made/bin/python

  cached websockets install_websockets "$repo/device-bridge/examples/mhs/requirements.txt"
  export MIDI_CONSOLE_RIG_WEBSOCKETS=$made/bin/python

  cached feetech install_feetech "$rigs/arm/requirements.txt"
  export MIDI_CONSOLE_RIG_FEETECH=$made/bin/python

  cached flash-page install_flash_page "$repo"/{.ci/flash-page,Cargo.toml} "$repo"/firmware/web/*
  export MIDI_CONSOLE_RIG_FLASH_PAGE=$made

  cached hermes install_hermes "$rigs/hermes/requirements.txt"
  export MIDI_CONSOLE_RIG_HERMES=$made/bin

  need_packages openssh-client libwrap0
  cached sshd install_sshd
  export MIDI_CONSOLE_RIG_SSHD=$made

  install_uno
  cached flashers install_flashers "$rigs/flashers/requirements.txt"
  export MIDI_CONSOLE_RIG_FLASHERS=$made/bin
  install_mqtt

  need_packages libfaketime mount
  export MIDI_CONSOLE_RIG_FAKETIME=/usr/lib/x86_64-linux-gnu/faketime/libfaketimeMT.so.1

  cached kernel install_kernel "$rigs/guest/kernel"
  local kernel=$made
  cached bluez install_bluez
  local bluez=$made
  cached guest install_guest "$rigs"/guest/*
  export MIDI_CONSOLE_RIG_GUEST=$made
}

install_conda_forge_rigs() {
  cached powershell install_powershell
  export MIDI_CONSOLE_RIG_POWERSHELL=$made/env/powershell/pwsh

  cached otel-tui install_otel_tui
  export MIDI_CONSOLE_RIG_OTEL_TUI=$made/env/bin/otel-tui
}

install_claude() { npm_packages "$1" "$rigs/claude"; }
install_codex() { npm_packages "$1" "$rigs/codex"; }
# With the Node that it needs. Resolving its peers takes npm minutes, so package.json lists them.
install_dsh() { npm_packages "$1" "$rigs/dsh" --legacy-peer-deps; }
# Copilot CLI, opencode, Gemini CLI, Qwen Code and Pi, with the Node that they need.
install_agents() { npm_packages "$1" "$rigs/agents"; }
install_mcp_sdk() { python_packages "$1" "$rigs/mcp-sdk/requirements.txt"; }
install_websockets() { python_packages "$1" "$repo/device-bridge/examples/mhs/requirements.txt"; }
install_feetech() { python_packages "$1" "$rigs/arm/requirements.txt"; }
install_flash_page() { "$repo/.ci/flash-page" "$1"; }
install_hermes() { python_packages "$1" "$rigs/hermes/requirements.txt" --no-deps; }
install_flashers() { python_packages "$1" "$rigs/flashers/requirements.txt" --no-deps; }
install_powershell() { conda_forge "$1" powershell=7.6.6; }
install_otel_tui() { conda_forge "$1" otel-tui=0.7.1; }

# Only unpacked, since installing it would start a service and make host keys.
install_sshd() {
  apt_update
  unpack "$1" openssh-server
}

# Only unpacked too: it runs in the guest alone, on the libraries that dunst brings.
install_bluez() {
  apt_update
  unpack "$1" bluez
  unpack "$1" bluez-test-tools
}

# unpack FOLDER PACKAGE
unpack() {
  (cd "$1" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$2")
  dpkg-deb --extract "$1/$2"_*.deb "$1"
  rm "$1/$2"_*.deb
}

is_offered() { apt-cache policy "$1" | grep 'Candidate: [0-9]' >/dev/null; }

# The pinned kernel where the distribution has it, else the one that it ships now.
kernel_release() {
  local pinned
  pinned=$(cat "$rigs/guest/kernel")
  if is_offered "linux-image-$pinned"; then
    echo "$pinned"
  else
    say "This system does not offer Linux $pinned; using its current kernel"
    apt-cache depends linux-image-amd64 linux-image-generic |
      sed -n 's/^ *Depends: linux-image-\([0-9].*\)/\1/p' | sed -n 1p
  fi
}

# The packages are only unpacked: this machine's own kernel and boot loader are not touched.
install_kernel() {
  local release package
  local -x LC_ALL=C
  is_offered "linux-image-$(cat "$rigs/guest/kernel")" || apt_update
  release=$(kernel_release)
  [ -n "$release" ] || die "apt offers no kernel package for the USB rig"
  for package in linux-{image,binary,modules,modules-extra}-"$release"; do
    if is_offered "$package"; then unpack "$1" "$package"; fi
  done
  [ -e "$1/lib" ] || ln -s usr/lib "$1/lib"
  [ -e "$1/usr/lib/modules" ] || { mkdir -p "$1/usr/lib" && ln -s ../../lib/modules "$1/usr/lib"; }
  depmod --basedir "$1" "$release"
}

# A kernel image, and an initramfs with busybox, BlueZ, guest/init and the modules in guest/modules.
install_guest() {
  local root=$1/root release module name number=100
  release=$(ls "$kernel/lib/modules")
  cp "$kernel/boot/vmlinuz-$release" "$1/vmlinuz"

  mkdir -p "$root"/{bluez,busybox,modules}
  cp /bin/busybox "$root/busybox"
  install -m 755 "$rigs/guest/init" "$root"
  install -m 755 "$rigs/guest/bluetooth" "$root/bluez/start"
  cp "$bluez"/usr/{bin/btvirt,libexec/bluetooth/bluetoothd} "$root/bluez"
  xargs modprobe --config /dev/null --dirname "$kernel" --set-version "$release" --show-depends \
    --all <"$rigs/guest/modules" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >"$1/order"
  while IFS= read -r module; do
    name=${module##*/}
    case $module in
      *.xz) xzcat "$module" ;;
      *.zst) zstdcat "$module" ;;
      *) cat "$module" ;;
    esac >"$root/modules/$number-${name%%.*}.ko"
    number=$((number + 1))
  done <"$1/order"

  (cd "$root" && find . | cpio --create --format newc --owner 0:0 --quiet) >"$1/initrd"
  rm -r "$root" "$1/order"
}
