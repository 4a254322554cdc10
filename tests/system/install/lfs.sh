# Git LFS, whose filter writes to the repository that it runs in.
conda_install lfs git-lfs
