apiVersion: apps/v1
kind: Deployment
metadata:
  name: edgelink-edge
spec:
  replicas: 2
  strategy:
    # A new edge has an empty zone and loads the backends, so they are replaced one at a time.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: edgelink-edge}
  template:
    metadata:
      labels: {app: edgelink-edge}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9113"}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would describe each Service in variables, which here would start with EDGELINK_
      # as settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: edge
          image: edgelink-edge:1.2.0
          env:
            - name: EDGELINK_POSTGRES
              valueFrom: {secretKeyRef: {name: edgelink, key: edge-postgres}}
            # The service's own Redis user could rewrite any link for every edge.
            - name: EDGELINK_REDIS
              valueFrom: {secretKeyRef: {name: edgelink, key: edge-redis}}
            - {name: EDGELINK_STATE_PATH, value: /var/lib/edgelink/state}
            - name: EDGELINK_HTTP_DIRECTIVES
              value: set_real_ip_from 10.0.0.0/8; real_ip_header X-Forwarded-For;
          ports:
            - {name: links, containerPort: 8080}
            - {name: private, containerPort: 9113}
          livenessProbe:
            httpGet: {path: /healthz, port: private}
          # It stays true while a backend is down, so that cached links are still served.
          readinessProbe:
            httpGet: {path: /readyz, port: private}
            periodSeconds: 2
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is leaving. The state
            # goes with the pod, and only an edge without one signs off from takedowns.
            preStop: {exec: {command: [sh, -c, 'sleep 5; rm -rf "$EDGELINK_STATE_PATH"']}}
          resources:
            requests: {cpu: 500m, memory: 192Mi}
          volumeMounts: [{name: tmp, mountPath: /tmp}, {name: state, mountPath: /var/lib/edgelink}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory}
        # It outlasts a container that crashes or is killed.
        - name: state
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: edgelink-edge
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: edgelink-edge}
---
apiVersion: v1
kind: Service
metadata:
  name: edgelink-edge
spec:
  selector: {app: edgelink-edge}
  ports: [{name: links, port: 80, targetPort: links}]
