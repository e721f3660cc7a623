# Starts PostgreSQL and Temporal for the tests, on loopback and with their data in a temporary
# folder, and sets the variables by which tests find them. Source it after tools.sh. They stop
# when the shell exits.

servers=$(mktemp -d)
postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# as_postgres PROGRAM ARGUMENT... runs one of PostgreSQL's programs, which refuse to run as root.
as_postgres() {
  local as_user=()
  [ "$(id -u)" != 0 ] || as_user=(runuser -u postgres --)
  (cd "$servers" && "${as_user[@]}" "$postgres_bin/$1" "${@:2}")
}

start_postgres() {
  local port password
  port=$(free_port)
  password=$(python3 -c 'import secrets; print(secrets.token_hex())')
  echo "$password" >"$servers/password"
  [ "$(id -u)" != 0 ] || chown -R postgres "$servers"
  as_postgres initdb --pgdata postgres --username corral --pwfile password --auth scram-sha-256 --encoding UTF8 --no-sync >/dev/null
  as_postgres pg_ctl start --pgdata postgres --log postgres.log --wait --silent \
    --options "-c listen_addresses=127.0.0.1 -c port=$port -c unix_socket_directories='' -c max_connections=300"
  export CORRAL_TEST_POSTGRES="postgres://corral:$password@127.0.0.1:$port/postgres?sslmode=disable"
}

start_temporal() {
  local port
  port=$(free_port)
  # It gets no web page, and does not ask its makers for newer releases.
  TEMPORAL_VERSION_CHECK_DISABLED=1 temporal server start-dev --headless --ip 127.0.0.1 --port "$port" \
    --disable-config-file --disable-config-env --log-level error >"$servers/temporal.log" 2>&1 &
  temporal_pid=$!
  export CORRAL_TEST_TEMPORAL="127.0.0.1:$port"
  for _ in $(seq 120); do
    temporal operator namespace describe --namespace default --address "$CORRAL_TEST_TEMPORAL" \
      --disable-config-file --disable-config-env >/dev/null 2>&1 && return
    sleep 0.5
  done
  cat "$servers/temporal.log" >&2
  return 1
}

stop_servers() {
  if [ -n "${temporal_pid:-}" ]; then
    kill "$temporal_pid" && wait "$temporal_pid" || true
  fi
  if [ -f "$servers/postgres/postmaster.pid" ]; then
    as_postgres pg_ctl stop --pgdata postgres --mode immediate --silent || true
  fi
  rm -rf "$servers"
}

trap stop_servers EXIT
start_postgres
start_temporal
