//! What package managers need in a sandbox: caches that they may write, and the user's settings without the tokens.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::scope::{Rule, Scope};
use super::secrets::path_in;
use crate::disk;
use crate::git_program::without_logins;
use crate::store::{Owner, unique_name};

/// Each folder, with the variables that name it.
const CACHES: &[(&str, &[&str])] = &[
    ("npm", &["npm_config_cache"]),
    ("node-gyp", &["npm_package_config_node_gyp_devdir"]),
    ("yarn", &["YARN_CACHE_FOLDER"]),
    ("bun", &["BUN_INSTALL_CACHE_DIR"]),
    ("pip", &["PIP_CACHE_DIR"]),
    ("uv", &["UV_CACHE_DIR"]),
    ("uv-tools", &["UV_TOOL_DIR"]),
    ("cargo", &["CARGO_HOME"]),
    ("go-build", &["GOCACHE"]),
];

/// npm warns of these, so only a command that may run pnpm has them.
const PNPM_CACHES: &[(&str, &[&str])] = &[
    ("pnpm-store", &["npm_config_store_dir", "pnpm_config_store_dir"]),
    ("pnpm-cache", &["npm_config_cache_dir", "pnpm_config_cache_dir"]),
    ("pnpm-state", &["npm_config_state_dir", "pnpm_config_state_dir"]),
];

const FIXED: &[(&str, &str)] = &[
    // A link from the cache into the project would let an edit of one change the other.
    ("UV_LINK_MODE", "copy"),
    // A look for a newer version would show as a blocked host.
    ("npm_config_update_notifier", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
];

/// They name a registry, the certificates to trust it by, or a toolchain.
#[rustfmt::skip]
const PASSED: &[&str] = &[
    "NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST",
    "PIP_CONFIG_FILE", "UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_NATIVE_TLS", "GOPROXY",
    "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT",
    "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
];

/// Beside tokens: what would lead out of the sandbox, or past its proxy.
const DROPPED_FROM_NPMRC: &[&str] = &["key", "cache", "store-dir", "proxy", "https-proxy", "noproxy"];
const SIGNS_OF_A_TOKEN: &[&str] = &["auth", "token", "password", "username", "secret"];

#[derive(Default)]
pub struct Installers {
    pub variables: Vec<(OsString, OsString)>,
    places: Vec<(PathBuf, Rule)>,
    /// Each of the user's own places, with the one of ours to show there.
    stand_ins: Vec<(PathBuf, PathBuf)>,
}

impl Installers {
    /// For a command that is not confined, and so uses the user's own caches and settings.
    pub fn unconfined() -> Installers {
        let passed = std::env::vars_os().filter_map(|(name, value)| {
            let key = name.to_str()?.to_ascii_uppercase();
            let is_passed =
                PASSED.contains(&&*key) || (key.starts_with("CARGO_REGISTRIES_") && key.ends_with("_INDEX"));
            is_passed.then_some((name, without_logins(value.to_str()?).into()))
        });
        Installers { variables: passed.collect(), ..Installers::default() }
    }

    /// No command may be able to write `folder` itself, or it could put a link in the place of a cache.
    pub fn in_folder(folder: &Path, may_run_pnpm: bool) -> io::Result<Installers> {
        let mut installers = Installers::unconfined();
        for (name, variables) in CACHES.iter().chain(PNPM_CACHES.iter().filter(|_| may_run_pnpm)) {
            let cache = folder.join(name);
            if !cache.is_dir() {
                disk::create_private_dir(&cache)?;
            }
            installers.variables.extend(variables.iter().map(|name| (name.into(), cache.clone().into())));
            installers.places.push((cache, Rule::Write));
        }
        installers.variables.extend(FIXED.iter().map(|(name, value)| (name.into(), value.into())));
        let Some(home) = std::env::home_dir() else { return Ok(installers) };

        let npmrc = path_in("NPM_CONFIG_USERCONFIG").unwrap_or_else(|| home.join(".npmrc"));
        let settings = std::fs::read(&npmrc).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).ok();
        if let Some(settings) = &settings {
            let copy = installers.show_instead(&npmrc, folder.join("npmrc"), &without_tokens(settings))?;
            installers.variables.push(("npm_config_userconfig".into(), copy.into()));
        }
        if let Ok(settings) = std::fs::read_to_string(home.join(".yarnrc.yml")) {
            let registry =
                settings.split(['\r', '\n']).find(|line| line.starts_with("npmRegistryServer:")).unwrap_or_default();
            installers.show_instead(&home.join(".yarnrc.yml"), folder.join("yarnrc"), &without_logins(registry))?;
        }
        // pnpm refuses a `node_modules` that was installed from a store at another path.
        if may_run_pnpm {
            installers.stand_ins.push((pnpm_store(&home, settings.as_deref()), folder.join("pnpm-store")));
        }
        #[cfg(unix)]
        for name in ["config.toml", "config"] {
            let own = path_in("CARGO_HOME").unwrap_or_else(|| home.join(".cargo")).join(name);
            _ = own.is_file().then(|| std::os::unix::fs::symlink(own, folder.join("cargo").join(name)));
        }
        Ok(installers)
    }

    fn show_instead(&mut self, own: &Path, copy: PathBuf, content: &str) -> io::Result<PathBuf> {
        if !std::fs::read_to_string(&copy).is_ok_and(|known| known == content) {
            // Another command may be reading it.
            let staged = copy.with_extension(unique_name());
            std::fs::write(&staged, content).and_then(|()| disk::replace_file(&staged, &copy))?;
        }
        self.places.push((copy.clone(), Rule::Read));
        self.stand_ins.push((own.to_owned(), copy.clone()));
        Ok(copy)
    }

    /// For another user than the host's, who has none of the host's places. `top` holds the caches.
    pub fn given_to(self, user: Owner, top: &Path) -> io::Result<Installers> {
        self.places.iter().try_for_each(|(place, _)| disk::give_folder(top, place, user))?;
        Ok(Installers { stand_ins: Vec::new(), ..self })
    }

    pub fn grant(self, scope: &mut Scope) {
        self.places.into_iter().for_each(|(path, rule)| scope.set(path, rule));
        let real = |(own, ours): (PathBuf, PathBuf)| Some((disk::real_path(own.to_str()?).ok()?.into(), ours));
        scope.stand_ins.extend(self.stand_ins.into_iter().filter_map(real));
    }
}

fn pnpm_store(home: &Path, npmrc: Option<&str>) -> PathBuf {
    let mut settings = npmrc.unwrap_or_default().lines().filter_map(|line| line.split_once('='));
    let chosen = settings.find(|(key, _)| key.trim() == "store-dir").map(|(_, path)| path.trim());
    let data = || path_in("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share")).join("pnpm");
    chosen.map_or_else(
        || path_in("PNPM_HOME").unwrap_or_else(data).join("store"),
        |it| home.join(it.trim_start_matches("~/")),
    )
}

/// Only plain settings stay. Comments go too, since an old token is often left in one.
fn without_tokens(npmrc: &str) -> String {
    let is_kept = |line: &&str| {
        let key = line.split_once('=').map_or("#", |(key, _)| key.trim()).to_ascii_lowercase();
        let is_registry = key.starts_with('@') && key.ends_with(":registry");
        let is_token = !is_registry && SIGNS_OF_A_TOKEN.iter().any(|sign| key.replace("author", "").contains(sign));
        let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"@:._-[]".contains(&byte));
        is_plain && !is_token && !DROPPED_FROM_NPMRC.contains(&&*key)
    };
    npmrc
        .trim_start_matches('\u{feff}')
        .split(['\r', '\n'])
        .filter(is_kept)
        .map(|line| without_logins(line) + "\n")
        .collect()
}
