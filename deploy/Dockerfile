ARG BASE_IMAGE=python:3.13-slim

# The dependencies get a layer of their own, which is rebuilt only when this list changes.
FROM ${BASE_IMAGE} AS list
COPY pyproject.toml /
RUN python3 -c 'import tomllib; p = tomllib.load(open("/pyproject.toml", "rb"))["project"]; print(*p["dependencies"], *p["optional-dependencies"]["postgres"], sep="\n")' \
    > /requirements.txt

FROM ${BASE_IMAGE}
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/mrcluster/bin:$PATH
COPY --from=list /requirements.txt /opt/
COPY constraints.txt /opt/
# A new named volume takes its owner and mode from the folder that it is mounted on.
RUN python3 -m venv /opt/mrcluster \
    && pip install --requirement /opt/requirements.txt --constraint /opt/constraints.txt \
    && useradd --uid 10001 --create-home mrcluster \
    && install -d -o mrcluster -g mrcluster -m 700 /etc/mrcluster /data
COPY . /source
RUN pip install --no-deps /source && rm -r /source
ENV MRCLUSTER_HOME=/etc/mrcluster
USER 10001
WORKDIR /home/mrcluster
CMD ["mrctl", "--help"]
