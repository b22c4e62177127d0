# Heedmap in classroom mode, as a Hugging Face Space wants it: port 7860, and user 1000.
# See docs/serving.md.
FROM python:3.11-slim

# A PDF figure embeds installed fonts, and refuses characters that none of them has.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        fonts-liberation fonts-dejavu-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 1000 heedmap
WORKDIR /src
COPY requirements.txt requirements-hub.txt ./
RUN pip install --no-cache-dir "$(grep ^torch== requirements.txt)" \
        --index-url https://download.pytorch.org/whl/cpu \
    && pip install --no-cache-dir -r requirements.txt -r requirements-hub.txt

COPY app.py hatch_build.py pyproject.toml README.md LICENSE ./
COPY .streamlit .streamlit
COPY checkpoints checkpoints
COPY heedmap heedmap
COPY model model
COPY viz viz
RUN pip install --no-cache-dir --no-deps .

USER heedmap
WORKDIR /home/heedmap
EXPOSE 7860
CMD ["heedmap", "serve", "--classroom", "--no-browser", "--host", "0.0.0.0", "--port", "7860"]
