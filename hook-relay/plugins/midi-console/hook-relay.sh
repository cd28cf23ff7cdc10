#!/bin/sh
# hook-relay.sh AGENT EVENT [OPTION]...: runs the relay. With no relay it blocks every call, and says why.

agent=$1 event=$2
shift 2

# A relative folder on PATH would let a project bring a relay of its own.
case $(command -v hook-relay) in
  /*) exec hook-relay "$agent" --plugin "$event" "$@" ;;
esac

cat >/dev/null
why='The midi-console plugin cannot find hook-relay on PATH, so the MIDI console cannot check any call. The person can install the programs, put their folder on PATH and start the agent again, or remove the plugin.'
case $event in
  SessionStart) printf '{"systemMessage": "%s"}\n' "$why" ;;
  # Status 2 blocks. At other events it means something else, such as "do not stop yet".
  PreToolUse | PreSkillShellCommand | PermissionRequest)
    echo "$why" >&2
    exit 2
    ;;
esac
