# shellcheck shell=bash disable=SC2154 # $rigs and $made come from score or look.
# The real llama.cpp server and a small model. They take over 1 GB, so only `score` and `look` ask for them.

# install_llama MODEL: one of those that have a .sha256 file here.
install_llama() {
  local model=$1
  [ -e "$rigs/llama/$model.sha256" ] || die "there is no tests/rigs/llama/$model.sha256"
  cached llama.cpp install_llama_cpp
  llama_server=$made/env/bin/llama-server

  cached "$model" install_model "$rigs"/llama/{hub.txt,requirements.txt,"$model.sha256",to_gguf.py}
  llama_model=$made/model.gguf
}

install_llama_cpp() { conda_forge "$1" 'llama.cpp=9222=cpu*'; }

# Only the converted files are kept.
install_model() {
  local work=$1/work files
  mapfile -t files < <(awk '{ print $2 }' "$rigs/llama/$model.sha256")
  python_packages "$work/python" "$rigs/llama/requirements.txt" --requirement "$rigs/llama/hub.txt"
  HF_HOME=$work/hub "$work/python/bin/hf" download --quiet --local-dir "$work" \
    "HuggingFaceTB/$model" "${files[@]}"
  (cd "$work" && sha256sum --check --quiet "$rigs/llama/$model.sha256")
  "$work/python/bin/python" "$rigs/llama/to_gguf.py" "$work" "$1"
  rm -r "$work"
}

# start_llama LOG [OPTION]...: starts the server on a free loopback port, and sets $llama_url.
start_llama() {
  local log=$1 deadline=$((SECONDS + 90))
  : >"$log"
  # Greedy, so that runs agree. The model then repeats itself, which the cap on a reply ends.
  "$llama_server" --model "$llama_model" --jinja --host 127.0.0.1 --port 0 --offline --no-webui \
    --ctx-size 8192 --parallel 1 --threads "$(nproc)" --temp 0 --n-predict 128 "${@:2}" \
    </dev/null >>"$log" 2>&1 &
  llama_pid=$!
  llama_url=
  until [ -n "$llama_url" ]; do
    if ! kill -0 "$llama_pid" 2>/dev/null || [ $SECONDS -gt $deadline ]; then
      cat "$log" >&2
      die "llama-server did not start"
    fi
    sleep 0.1
    llama_url=$(sed -n 's|.*server is listening on \(http://[0-9.]*:[0-9]*\)$|\1/v1|p' "$log")
  done
}

stop_llama() {
  [ -n "${llama_pid:-}" ] || return 0
  kill "$llama_pid" 2>/dev/null || true
  wait "$llama_pid" || true
  llama_pid=
}
