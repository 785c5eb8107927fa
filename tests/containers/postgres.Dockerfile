# Debian's PostgreSQL in place of the official image, for where no registry can be reached.
FROM mrcluster-base:bookworm
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends postgresql >/dev/null \
    && install -d -o postgres -m 700 /var/lib/postgresql/data
USER postgres
ENV PGDATA=/var/lib/postgresql/data
CMD PATH=$(echo /usr/lib/postgresql/*/bin):$PATH \
    && if [ ! -e $PGDATA/PG_VERSION ]; then \
        echo "$POSTGRES_PASSWORD" > /tmp/password \
        && initdb --no-sync -E UTF8 -U "$POSTGRES_USER" --pwfile=/tmp/password \
        && echo "host all all all scram-sha-256" > $PGDATA/pg_hba.conf \
        && echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres; \
    fi \
    && exec postgres -h '*'
