# The controller writes the status. It cannot follow a change to anything in the spec but dryRun.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodereadinessrules.readiness.node.x-k8s.io}
spec:
  group: readiness.node.x-k8s.io
  scope: Cluster
  names:
    kind: NodeReadinessRule
    listKind: NodeReadinessRuleList
    plural: nodereadinessrules
    singular: nodereadinessrule
    shortNames: [nrr]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Taint, type: string, jsonPath: .spec.taint.key}
    - {name: Mode, type: string, jsonPath: .spec.enforcementMode}
    - {name: Dry run, type: boolean, jsonPath: .spec.dryRun}
    - {name: Would taint, type: integer, jsonPath: .status.dryRunResults.taintsToAdd}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [conditions, enforcementMode, nodeSelector, taint]
            x-kubernetes-validations:
            - rule: >-
                self.conditions == oldSelf.conditions && self.enforcementMode == oldSelf.enforcementMode &&
                self.nodeSelector == oldSelf.nodeSelector && self.taint == oldSelf.taint
              message: only dryRun may change, so give the changed rule a new name
            properties:
              dryRun: {type: boolean}
              enforcementMode: {type: string, enum: [bootstrap-only, continuous]}
              conditions:
                type: array
                minItems: 1
                maxItems: 32
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, requiredStatus]
                  properties:
                    type: {type: string, minLength: 1, maxLength: 316}
                    requiredStatus: {type: string, enum: ["True", "False", Unknown]}
                    defaultStatus: {type: string, enum: ["True", "False", Unknown]}
              taint:
                type: object
                required: [key, effect]
                properties:
                  key: {type: string, pattern: '^readiness\.k8s\.io/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'}
                  value: {type: string, maxLength: 63}
                  effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
                  timeAdded: {type: string, format: date-time}
              nodeSelector:
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  matchLabels: {type: object, additionalProperties: {type: string}}
                  matchExpressions:
                    type: array
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key: {type: string}
                        operator: {type: string}
                        values: {type: array, items: {type: string}}
