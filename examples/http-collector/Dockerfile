# Build it in a project that has "type": "module", and depends on varve and on its store's SDK:
#
#     docker build -t collector .
#     docker run -p 8080:8080 collector s3://lake/events

FROM node:20-slim AS install
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --omit=optional

FROM node:20-slim
WORKDIR /app
COPY --from=install /app/node_modules node_modules
COPY package.json collector.js ./
USER node
ENV HOST=0.0.0.0
EXPOSE 8080
# Node is the first process, so that it gets SIGTERM and commits what it has taken.
ENTRYPOINT ["node", "collector.js"]
