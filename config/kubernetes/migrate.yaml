# Run it before the first start and before each upgrade. It is safe to repeat.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: edgelink-migrate-
spec:
  ttlSecondsAfterFinished: 3600
  # One try, in a pod that is kept, so that a failure shows at once and its log can be read.
  backoffLimit: 0
  template:
    metadata:
      labels: {app: edgelink-migrate}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # Kubernetes would describe each Service in variables, which here would start with EDGELINK_
      # as settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: migrate
          image: edgelink-service:1.2.0
          args: [migrate, --edge-role, edgelink_edge, --edge-password-file, /secret/edge-password]
          env:
            - name: EDGELINK_POSTGRES
              valueFrom: {secretKeyRef: {name: edgelink, key: postgres}}
          volumeMounts: [{name: secret, mountPath: /secret, readOnly: true}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: secret
          secret: {secretName: edgelink, items: [{key: edge-password, path: edge-password}]}
