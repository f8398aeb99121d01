apiVersion: 1
datasources:
  # Grafana fills in these variables from its environment. Without braces, it leaves a $ inside a value alone.
  - name: steelyard
    uid: steelyard
    type: grafana-postgresql-datasource
    url: $STEELYARD_GRAFANA_HOST
    user: $STEELYARD_GRAFANA_USER
    secureJsonData:
      password: $STEELYARD_GRAFANA_PASSWORD
    jsonData:
      database: $STEELYARD_GRAFANA_DATABASE
      sslmode: $STEELYARD_GRAFANA_SSLMODE
      postgresVersion: 1500
      maxOpenConns: 5
