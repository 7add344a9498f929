# A session cluster for the Flink Kubernetes Operator. Not run on Kubernetes.
# Submit with --environment_type PROCESS --environment_config '{"command": "/opt/lancebeam/lancebeam"}'.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: lancebeam
spec:
  image: lancebeam-flink # built from the Dockerfile beside this file
  flinkVersion: v1_20
  serviceAccount: flink
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: "4"
    # Of the pod's 8 GiB, the workers get what the JVM is told to leave: pass --memory 4GiB.
    taskmanager.memory.task.off-heap.size: 4g
    taskmanager.memory.managed.size: 512m
    # A job that loses a pod starts again, and reuses its finished parts. Restarting only
    # a region can leave it waiting for a result that the lost pod holds.
    jobmanager.execution.failover-strategy: full
    restart-strategy.type: fixed-delay
    restart-strategy.fixed-delay.attempts: "10"
  jobManager:
    resource: { cpu: 1, memory: 2g }
  taskManager:
    resource: { cpu: 4, memory: 8g }
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          envFrom:
            - secretRef:
                name: lance-storage # AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and any LANCEBEAM_NAMESPACE_HEADERS
