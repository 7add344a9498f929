# Merge this into session.yaml to run EXTERNAL workers on Flink's own image. Not run on Kubernetes.
# Start the job server with the same volume, and --artifacts-dir=/artifacts.
# Submit with --environment_type EXTERNAL --environment_config localhost:50000.
spec:
  image: flink:1.20-java17
  flinkConfiguration:
    # The workers' memory is their own container's, so pass --memory 4GiB.
    taskmanager.memory.task.off-heap.size: 256m
  taskManager:
    resource: { cpu: 1, memory: 3g }
    podTemplate:
      spec:
        containers:
          - name: flink-main-container
            volumeMounts:
              - { name: artifacts, mountPath: /artifacts, readOnly: true }
          # It must be in this pod, since workers call their task manager on localhost.
          - name: workers
            image: apache/beam_go_sdk:2.78.0
            args: ["--worker_pool"]
            resources:
              limits: { cpu: 4, memory: 5Gi }
            envFrom:
              - secretRef:
                  name: lance-storage
        volumes:
          - name: artifacts
            persistentVolumeClaim:
              claimName: lancebeam-artifacts # ReadWriteMany
