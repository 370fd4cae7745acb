# Helpers for run and the services. Sourcing this makes $scratch, which goes at exit.

scratch=$(mktemp -d)
# Services run as users of their own.
chmod 755 "$scratch"
exit_functions=()

# on_exit FUNCTION calls it when the run ends, the latest first.
on_exit() { exit_functions=("$1" "${exit_functions[@]}"); }

clean_up() {
	local name
	for name in "${exit_functions[@]}"; do "$name" || true; done
	rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

heading() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# quietly COMMAND... shows the command's output only if it fails.
quietly() {
	"$@" >"$scratch/output" 2>&1 || { cat "$scratch/output" >&2; return 1; }
}

# apt_update fetches the lists of packages, once in a run.
apt_update() {
	[[ -n ${apt_updated-} ]] || quietly apt-get update
	apt_updated=1
}

# apt_install PACKAGE... installs those that are missing.
apt_install() {
	local package missing=()
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	echo "installing ${missing[*]}"
	apt_update
	quietly env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

# free_port prints a loopback port that the kernel has just found free.
free_port() {
	perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->sockport'
}
