//! Where people keep credentials, outside any project.

use std::path::PathBuf;

#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    // Keys, and stores of passwords.
    ".ssh", ".gnupg", ".password-store", ".pki", ".vault-token", ".netrc", ".pgpass", ".my.cnf", "Library/Keychains",
    // Clouds and containers.
    ".aws", ".azure", ".oci", ".boto", ".s3cfg", ".kube", ".docker", ".terraform.d/credentials.tfrc.json", ".terraformrc",
    ".pulumi/credentials.json", ".fly/config.yml", ".wrangler",
    // Tokens for code hosts and registries.
    ".git-credentials", ".npmrc", ".yarnrc.yml", ".pypirc", ".gem/credentials", ".cargo/credentials",
    ".cargo/credentials.toml", ".cache/huggingface/token", ".claude/.credentials.json", ".codex/auth.json",
    // Browsers and mail.
    ".mozilla", ".thunderbird", "snap/firefox", "snap/chromium", ".var/app", "Library/Cookies", "Library/Safari",
    "Library/Application Support/Google/Chrome", "Library/Application Support/Chromium",
    "Library/Application Support/Firefox", "Library/Application Support/BraveSoftware",
    "Library/Application Support/Microsoft Edge", "Library/Application Support/Arc",
    // What was typed at a prompt.
    ".bash_history", ".bash_sessions", ".zsh_history", ".zsh_sessions", ".histfile", ".sh_history", ".psql_history",
    ".mysql_history",
];

#[rustfmt::skip]
const IN_CONFIG: &[&str] = &[
    "gcloud", "doctl", "rclone", "op", "sops", "containers/auth.json", "gh", "hub", "glab-cli", "github-copilot",
    "git/credentials", "pnpm/auth.ini", "pypoetry/auth.toml", "google-chrome", "chromium", "BraveSoftware",
    "microsoft-edge", "vivaldi", "opera", "mozilla",
];

const IN_DATA: &[&str] = &["keyrings", "kwalletd", "fish/fish_history", "atuin", "uv/credentials"];

/// Variables that move one of those, with the path from there.
#[rustfmt::skip]
const MOVED_BY: &[(&str, &str)] = &[
    ("GNUPGHOME", ""), ("NETRC", ""), ("KUBECONFIG", ""), ("DOCKER_CONFIG", ""), ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""), ("CLOUDSDK_CONFIG", ""), ("AZURE_CONFIG_DIR", ""), ("GH_CONFIG_DIR", ""),
    ("NPM_CONFIG_USERCONFIG", ""), ("HISTFILE", ""), ("CARGO_HOME", "credentials.toml"),
];

/// The absolute path in one of the host's variables.
pub fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// They need not exist.
pub fn usual_secrets() -> Vec<PathBuf> {
    let in_home = |name: &str| Some(std::env::home_dir()?.join(name));
    let folders = [
        (in_home(""), IN_HOME),
        (in_home(".config"), IN_CONFIG),
        (path_in("XDG_CONFIG_HOME"), IN_CONFIG),
        (in_home(".local/share"), IN_DATA),
        (path_in("XDG_DATA_HOME"), IN_DATA),
    ];
    let usual =
        folders.iter().flat_map(|(folder, names)| names.iter().filter_map(|name| Some(folder.as_ref()?.join(name))));
    let moved =
        MOVED_BY.iter().filter_map(|(variable, rest)| Some(path_in(variable)?.join(rest).components().collect()));
    usual.chain(moved).collect()
}
