# Docker's client. The engine is a fake.
conda_install docker docker-cli
