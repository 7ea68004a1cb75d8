# One image for the workers, the HTTP service, Redis and Flower. The context is the repository's root.
FROM debian:trixie-slim AS base
# The browser comes second, so that no package of its takes the user id that owns Redis's existing volumes.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates libseccomp2 nftables python3 redis-server tini \
 && apt-get install -y --no-install-recommends chromium-headless-shell fonts-dejavu-core \
 && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends python3-hatchling python3-pip
WORKDIR /source
COPY worker/requirements.txt .
RUN python3 -m venv --without-pip /opt/fetchward \
 && pip --python /opt/fetchward install --no-deps --only-binary :all: --require-hashes -r requirements.txt
COPY . .
RUN pip wheel --no-deps --no-build-isolation . \
 && pip --python /opt/fetchward install --no-deps fetchward-*.whl \
 && install worker/entrypoint /opt/fetchward/bin/

FROM base
# A new volume takes its owner from these folders.
RUN useradd --uid 10001 --user-group --no-create-home fetchward \
 && install -d -o redis -g redis /data /run/redis
COPY --from=build /opt/fetchward /opt/fetchward
ENV PATH=/opt/fetchward/bin:$PATH
USER 10001:10001
ENTRYPOINT ["entrypoint"]
CMD ["worker"]
