# A PostgreSQL of this run's own. Its data is thrown away, so it never waits for the disk.

# Keeps Debian's package from making and starting a system-wide cluster.
if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
	apt_install postgresql-common
	echo 'create_main_cluster = false' >>/etc/postgresql-common/createcluster.conf
	apt_install postgresql
fi

postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
postgres_dir=$scratch/postgres
postgres_port=$(free_port)

as_postgres() { quietly env -C "$postgres_dir" runuser -u postgres -- "$postgres_bin/$1" -D "$postgres_dir/data" "${@:2}"; }
stop_postgres() { as_postgres pg_ctl -m immediate stop; }

install -d -o postgres "$postgres_dir"
as_postgres initdb --auth trust --encoding UTF8 --locale C.UTF-8 --no-sync
on_exit stop_postgres
as_postgres pg_ctl -l "$postgres_dir/log" -w start \
	-o "-c listen_addresses=127.0.0.1 -p $postgres_port -k $postgres_dir -c fsync=off -c max_connections=300" ||
	{ cat "$postgres_dir/log" >&2; exit 1; }

export PLEASETEST_TEST_POSTGRES=postgres://postgres@127.0.0.1:$postgres_port/postgres
echo "at $PLEASETEST_TEST_POSTGRES"
