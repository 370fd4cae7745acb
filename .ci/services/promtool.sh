# Prometheus's checker of alert rules. The package is only unpacked, as installing it would start a server.

if ! command -v promtool >/dev/null; then
	apt_update
	mkdir "$scratch/prometheus" "$scratch/promtool"
	quietly env -C "$scratch/prometheus" apt-get download prometheus
	dpkg-deb -x "$scratch"/prometheus/*.deb "$scratch/prometheus/files"
	mv "$scratch/prometheus/files/usr/bin/promtool" "$scratch/promtool"
	PATH=$PATH:$scratch/promtool
fi
promtool --version
