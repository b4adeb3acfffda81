#!/usr/bin/env bash
# Install the tool named by $1, which the Makefile needs, unless it is already installed.
set -euo pipefail
tools_directory="$(cd "$(dirname "$0")/.." && pwd)/.tools"

has_command() { command -v "$1" > /dev/null; }

install_debian() {
  local sudo_prefix=()
  [ "$(id -u)" = 0 ] || sudo_prefix=(sudo -n)
  if ! has_command apt-get || ! "${sudo_prefix[@]}" true 2> /dev/null; then
    echo "litmine needs $*, but lacks permission to install it. Run: sudo apt-get install $*" >&2
    exit 1
  fi
  "${sudo_prefix[@]}" apt-get update -qq
  "${sudo_prefix[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Installing a server's package would also start it on every interface. This needs no privileges.
unpack_debian() {
  local directory="$tools_directory/$1"
  local options=(-qq -o "Dir::State::Lists=$directory/lists" -o "Dir::Cache=$directory/cache")
  has_command apt-get || { echo "litmine needs ${*:2} on PATH." >&2 && exit 1; }
  mkdir -p "$directory/lists/partial" "$directory/cache"
  cd "$directory"
  apt-get "${options[@]}" update
  apt-get "${options[@]}" download "${@:2}"
  for package in *.deb; do dpkg-deb --extract "$package" .; done
  rm -r ./*.deb lists cache
}

install_conda_forge() {
  uv run --quiet --no-project --isolated --with py-rattler \
    "$(dirname "$0")/conda_install.py" "$1" "$tools_directory/$2"
}

case "$1" in
  uv)
    if ! uv --version > /dev/null 2>&1; then
      cd / # in the checkout, pyenv's python3 fails unless it has the version in .python-version
      python3 -c 'import ensurepip' 2> /dev/null || install_debian python3-venv ca-certificates
      python3 -m venv "$tools_directory/uv"
      "$tools_directory/uv/bin/pip" install --quiet uv
      mkdir -p "$tools_directory/bin"
      ln -sf ../uv/bin/uv "$tools_directory/bin/uv"
    fi
    ;;
  compiler) # for Horovod and gensim
    has_command g++ || install_debian g++
    has_command patch || install_debian patch
    ;;
  java) # for Spark
    java="${JAVA_HOME:+$JAVA_HOME/bin/}java"
    version="$("$java" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p' || true)"
    [ "${version:-0}" -ge 17 ] || install_debian default-jre-headless
    ;;
  seaweedfs) # the S3 server of the tests and of `make cluster-up`
    has_command weed || install_conda_forge seaweedfs seaweedfs
    ;;
  prometheus) # the metrics of `make cluster-up`
    has_command prometheus-pushgateway || unpack_debian prometheus prometheus prometheus-pushgateway
    ;;
  cuda) # compiles Horovod's kernels, so it must match TensorFlow's CUDA version
    [ -x "$tools_directory/cuda/bin/nvcc" ] || install_conda_forge cuda-nvcc-impl=12.9 cuda
    ;;
  strace) # records the socket addresses that a command uses, for the tests
    has_command strace || install_debian strace
    ;;
  fasttext) # reads exported models in the tests, and is a baseline in the benchmarks
    has_command fasttext || install_debian fasttext
    ;;
  chromium) # the tests' browser
    has_command chromium || install_debian chromium fonts-dejavu-core
    ;;
  libreoffice) # re-saves workbooks in the tests, as a curator's spreadsheet program does
    has_command soffice || install_debian libreoffice-calc
    ;;
esac
