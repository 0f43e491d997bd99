# shellcheck shell=sh
# What the network tests share: a cluster of real daemons in the current folder, and a query whose
# answer is known. It runs under busybox too. The caller sets $weir and $control (the appliance's
# address), and defines `on HOST COMMAND...`.

: "${weir:?}" "${control:?}"
url=postgresql://weir:network-test@127.0.0.1:5433/weir
# The sums would show a tuple that was applied twice.
query='SELECT inout_id, dev_id, count(DISTINCT src_ip), count(DISTINCT dst_ip), count(*), sum(bytes)
FROM events GROUP BY 1, 2 ORDER BY 1, 2'

fail() {
	echo "FAILED: $*" >&2
	tail -n 5 ./*.log >&2
	exit 1
}

# Usage: make_secrets
make_secrets() {
	umask 077
	od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >secret
	echo network-test >password
}

# Usage: write_config NAME LINK_SETTING...
write_config() {
	name=$1
	shift
	{
		printf '%s\n' '[link]' "$@" '[storage]' "folder = $name" \
			'[resources]' 'memory_limit = 512M' \
			'[cluster]' "appliance = $control:7400" 'secret_file = secret'
		if [ "$name" = appliance ]; then
			printf '%s\n' '[clients]' 'listen = 127.0.0.1:5433' 'password_file = password'
		else
			echo "name = $name"
		fi
	} >"$name.conf"
}

# Usage: start_member NAME [WRAPPER...]
start_member() {
	name=$1
	on "$@" "$weir" "${name%%[0-9]*}" --config "$name.conf" >"$name.log" 2>&1 &
}

sql() {
	on appliance "$weir" sql --connect "$url" --format csv -c "$1"
}

# Usage: await_nodes COUNT
await_nodes() {
	deadline=$(($(date +%s) + 90))
	until sql "SELECT count(*) FROM weir.nodes WHERE state = 'up'" 2>/dev/null | grep -qx "$1"; do
		! grep -q '^weir: error' ./*.log || fail "a daemon did not start"
		[ "$(date +%s)" -lt "$deadline" ] || fail "the $1 nodes did not come up"
		sleep 0.2
	done
}

# Usage: load_events ROWS; it loads them into an embedded database too, which gives the answers.
load_events() {
	"$weir" gen --rows "$1" >events.csv
	"$weir" load --db embedded events events.csv 2>load.log || fail "the embedded load"
	on appliance "$weir" load --connect "$url" events events.csv 2>load.log || fail "the load"
	rm events.csv
}

# Usage: check_answer SQL
check_answer() {
	"$weir" sql --db embedded --format csv -c "$1" >expected.csv
	sql "$1" >answer.csv 2>query.log || fail "the query"
	cmp expected.csv answer.csv || fail "the answer is wrong"
}

check_query() {
	check_answer "$query"
}
