# The jobs' sandbox, and what its tests build with. They run as root and as nobody, so both must be able to use it.

apt_install bubblewrap slirp4netns iproute2 make ninja-build gcc libc6-dev cmake ccache cargo rsync zip unzip python3 zstd g++ libgtest-dev python3-pytest
for bubblewrap_user in root nobody; do
	quietly runuser -u "$bubblewrap_user" -- bwrap --unshare-pid --ro-bind / / --proc /proc true ||
		{ echo "$bubblewrap_user cannot make namespaces here: see docs/operating/isolation.md" >&2; exit 1; }
done
bwrap --version
# The tests that run as nobody make a /dev/net/tun of their own.
[[ -c /dev/net/tun ]] || { echo "jobs' networks need /dev/net/tun: see docs/operating/network.md" >&2; exit 1; }

# One real container program. Debian 12 has no Apptainer.
if ! command -v apptainer >/dev/null; then
	command -v micromamba >/dev/null || { echo "install micromamba, or put apptainer on the PATH" >&2; exit 1; }
	quietly micromamba create -y -p "$scratch/apptainer" -c conda-forge apptainer=1.4
	PATH=$PATH:$scratch/apptainer/bin
fi
apptainer --version
