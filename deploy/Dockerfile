FROM python:3.13-slim
# The fonts give Chinese its glyphs in PDF.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-noto-cjk && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml requirements.lock README.md LICENSE /steelyard/
COPY src /steelyard/src
RUN pip install --no-cache-dir --constraint /steelyard/requirements.lock "/steelyard[scale]" \
    && useradd --create-home --uid 1000 steelyard
USER steelyard
WORKDIR /project
ENTRYPOINT ["steelyard"]
