# Runs `keelson run` on several machines, each in a clone of its own. docs/guides/runners.md says
# what those machines need.

variable "repository" {
  description = "What `git clone` is given"
  type        = string
}

variable "ledger" {
  description = "KEELSON_LEDGER_URL, without the password"
  type        = string
}

variable "runners" {
  type    = number
  default = 3
}

variable "arguments" {
  description = "Those of `keelson run`, such as [\"SPEC.md\", \"--budget=100\"]"
  type        = list(string)
  default     = []
}

variable "user" {
  description = "The account whose agents are logged in, and that may push. By default, Nomad's own"
  type        = string
  default     = ""
}

variable "cpu" {
  description = "MHz for each runner, with its agents and their builds"
  type        = number
  default     = 4000
}

variable "memory" {
  description = "MiB, likewise"
  type        = number
  default     = 8192
}

job "keelson" {
  type = "batch"

  group "runner" {
    count = var.runners

    # The others take over a dead runner's tasks. Starting a finished run again would grant it a new budget.
    restart {
      attempts = 0
      mode     = "fail"
    }
    reschedule {
      attempts  = 0
      unlimited = false
    }

    task "run" {
      driver = "raw_exec"
      user   = var.user

      # As after Ctrl-C, it saves and pushes its agents' work.
      kill_signal  = "SIGINT"
      kill_timeout = "30s"

      config {
        command = "/bin/sh"
        args = concat(
          ["-c", "git clone --quiet -- \"$0\" local/clone && cd local/clone && exec keelson run \"$@\"", var.repository],
          var.arguments,
        )
      }

      env {
        KEELSON_LEDGER_URL = var.ledger
      }

      # Each item of this Nomad variable, such as PGPASSWORD or a model's key, becomes an environment variable.
      template {
        data        = <<-EOT
          {{ if nomadVarExists "nomad/jobs/keelson" }}{{ with nomadVar "nomad/jobs/keelson" }}{{ range .Tuples }}
          {{ .K }}={{ .V | toJSON }}
          {{ end }}{{ end }}{{ end }}
        EOT
        destination = "secrets/variables"
        env         = true
        change_mode = "noop"
      }

      resources {
        cpu    = var.cpu
        memory = var.memory
      }
    }
  }
}
