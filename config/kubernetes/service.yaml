apiVersion: apps/v1
kind: Deployment
metadata:
  name: edgelink-service
spec:
  replicas: 2
  selector:
    matchLabels: {app: edgelink-service}
  template:
    metadata:
      labels: {app: edgelink-service}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8081"}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would describe each Service in variables, which here would start with EDGELINK_
      # as settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: service
          image: edgelink-service:1.2.0
          env:
            - {name: EDGELINK_BASE_URL, value: "https://s.example"}
            # The ingress's addresses, so that rate limits see each client's own.
            - {name: EDGELINK_TRUSTED_PROXIES, value: 10.0.0.0/8}
            - name: EDGELINK_POSTGRES
              valueFrom: {secretKeyRef: {name: edgelink, key: postgres}}
            - name: EDGELINK_REDIS
              valueFrom: {secretKeyRef: {name: edgelink, key: redis}}
          ports: [{name: api, containerPort: 8081}]
          livenessProbe:
            httpGet: {path: /healthz, port: api}
          readinessProbe:
            httpGet: {path: /readyz, port: api}
            timeoutSeconds: 6
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is leaving.
            preStop: {exec: {command: [sleep, "5"]}}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          # An import of gzip data from standard input keeps a copy here.
          volumeMounts: [{name: tmp, mountPath: /tmp}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: edgelink-service
spec:
  selector: {app: edgelink-service}
  ports: [{name: api, port: 80, targetPort: api}]
