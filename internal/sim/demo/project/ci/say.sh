# say COLOUR TAG TEXT prints a line. While people watch, the file that
# $DEMO_PACE names holds the seconds to wait after each.
say() {
	printf '\033[%sm%s\033[0m %s\n' "$1" "$2" "$3"
	pace=$(cat "${DEMO_PACE:-}" 2>/dev/null || true)
	[ -z "$pace" ] || sleep "$pace"
}
red=31 green=32 yellow=33 cyan=36
