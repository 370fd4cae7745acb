version 6.2.4
libraries hip rocm-smi
