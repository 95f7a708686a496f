FROM python:3.11-slim

# The CPU build of torch is a tenth the size. For a GPU, pass --build-arg TORCH_INDEX=https://pypi.org/simple
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 FAIRSAY_DATA_DIR=/data
RUN pip install --index-url "$TORCH_INDEX" torch==2.13.0

COPY . /source
RUN pip install --constraint /source/requirements.txt "/source[server,s3,stats]" \
    && useradd --create-home fairsay \
    && install -d -o fairsay -m 700 /data

USER fairsay
WORKDIR /home/fairsay
VOLUME /data
EXPOSE 8000
CMD ["fairsay", "serve", "--host", "0.0.0.0"]
