# A session cluster for the Flink Kubernetes Operator. Not run.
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
    restart-strategy.type: fixed-delay
    restart-strategy.fixed-delay.attempts: "3"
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
                name: lance-storage # AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
