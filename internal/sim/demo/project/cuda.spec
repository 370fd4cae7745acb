version 12.8.1
libraries cudart nvml
