#!/bin/sh
# Installs the Debian packages that the named groups still lack, as root or with passwordless
# sudo. Otherwise it prints the command, and fails if the run cannot go on without them.
#
# Usage: install-programs.sh GROUP...
# The groups are make, venv, postgresql, mysql, galera, pgbouncer, mysqlclient, clients and node.
set -eu
PATH="$PATH:/usr/sbin:/sbin"
required=""
optional="" # only a few tests or peers need these, and those say so when they fail

has() { command -v "$1" >/dev/null; }
require() { required="$required $*"; }
suggest() { optional="$optional $*"; }
php_has() { has php && php -m | grep -qx "$1"; }

uses() {
    case "${INTURN_TEST_DATABASES:-$1}" in *"$1"*) return 0 ;; *) return 1 ;; esac
}

has_postgresql() {
    [ -n "${INTURN_TEST_POSTGRESQL_BIN:-}" ] || has initdb ||
        ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1
}

has_mysql() { [ -n "${INTURN_TEST_MYSQL_BIN:-}" ] || has mariadbd || has mysqld; }

has_python_headers() {
    "${PYTHON:-python3}" -c 'import os, sys, sysconfig
sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))'
}

# With the URL of an existing server, only the tests that kill a server need the program.
need_server() {
    if [ -n "$2" ]; then suggest "$1"; else require "$1"; fi
}

for group in "$@"; do
    case "$group" in
    make) has make || require make ;;
    venv) require python3-venv ;;
    postgresql)
        uses postgresql || continue
        has_postgresql || need_server postgresql "${INTURN_TEST_POSTGRESQL:-}"
        has ps || require procps
        ;;
    mysql)
        uses mysql || continue
        has_mysql || need_server mariadb-server "${INTURN_TEST_MYSQL:-}"
        ;;
    galera)
        has mariadbd || require mariadb-server
        [ -e /usr/lib/galera/libgalera_smm.so ] || require galera-4
        for program in rsync socat lsof; do has $program || require $program; done
        ;;
    pgbouncer)
        uses postgresql || continue
        has pgbouncer || suggest pgbouncer
        ;;
    mysqlclient)
        uses mysql || continue
        has cc || require gcc libc6-dev
        has pkg-config || require pkg-config
        has mariadb_config || has mysql_config || require libmariadb-dev
        has_python_headers || require python3-dev
        ;;
    clients)
        has php || suggest php-cli
        php_has pdo_sqlite || suggest php-sqlite3
        php_has pdo_pgsql || suggest php-pgsql
        php_has pdo_mysql || suggest php-mysql
        for program in curl jq faketime chromium firefox-esr; do has $program || suggest $program; done
        has promtool || suggest prometheus
        ;;
    node)
        has node || suggest nodejs
        has npm || suggest npm
        ;;
    *)
        echo "install-programs.sh: unknown group '$group'" >&2
        exit 2
        ;;
    esac
done

packages="$required$optional"
[ -n "$packages" ] || exit 0

if has apt-get && [ "$(id -u)" = 0 ]; then
    as_root=""
elif has apt-get && has sudo && sudo -n true 2>/dev/null; then
    as_root="sudo -n"
else
    echo "Some programs are missing. On Debian, install them with:" >&2
    echo "  sudo apt-get update && sudo apt-get install --no-install-recommends$packages" >&2
    [ -n "$required" ] || exit 0
    echo "Or leave the database servers out: INTURN_TEST_DATABASES=sqlite make test" >&2
    exit 1
fi

# The set-up of .venv may call this while another call is at work.
exec 9<"$0"
flock 9

# Debian starts a server as it installs it, unless this file forbids that.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
    trap '$as_root rm -f $policy' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\nexit 101\n' | $as_root tee $policy >/dev/null
    $as_root chmod +x $policy
fi

echo "Installing:$packages" >&2
apt="$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120"
$apt update
# shellcheck disable=SC2086
$apt install -y --no-install-recommends $packages >/dev/null

# Nor should the new servers start at the next boot.
for package in $packages; do
    case "$package" in postgresql | mariadb-server | pgbouncer | prometheus)
        if has systemctl; then $as_root systemctl --quiet disable "${package%-server}" || true; fi
        ;;
    esac
done
