//! One running Chromium, and the task's profiles in it.

use std::{
    collections::{BTreeSet, HashMap},
    io, mem,
    path::Path,
};

use chromiumoxide::cdp::browser_protocol::{
    browser::{GetVersionParams, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams},
    target::{CloseTargetParams, CreateBrowserContextParams, GetTargetsParams},
};
use sandbox::{Egress, Proxy};

use super::{
    action::Step,
    chromium,
    devtools::{DevTools, Failure, text},
    refs::{Mint, Refs},
    tab::{Tab, Target},
    tree,
    watch::Watch,
};
use crate::tools::outside::{Context, excerpt::Excerpt, process::Process};

const MOST_PROFILES: usize = 8;

pub(super) struct Session {
    _process: Process,
    devtools: DevTools,
    profiles: HashMap<String, Profile>,
    mint: Mint,
    proxy: Proxy,
    /// The proxy's refusals that the model has heard of.
    told: BTreeSet<String>,
    /// Chromium's own errands go here, and so not even to a declared host.
    _dead_end: Proxy,
}

/// A browser context: its cookies and storage are its own, and never on disk.
struct Profile {
    context: String,
    tab: Option<Target>,
}

/// A page after an action.
pub(super) struct View {
    url: String,
    title: String,
    notes: Vec<String>,
    tree: String,
}

impl Session {
    pub(super) async fn start(program: &Path, context: &Context) -> Result<Self, String> {
        let failed = |cause: io::Error| format!("can't start {}: {cause}", program.display());
        let (permissions, private) = (&context.permissions, &context.settings.private_hosts);
        let egress = Egress { permissions: permissions.clone(), private: private.clone() };
        let proxy = Proxy::start(egress).map_err(failed)?;
        let dead_end = Proxy::start(Egress::default()).map_err(failed)?;
        let (home, start) = chromium::new_home(&context.folder.join("browser")).map_err(failed)?;
        let mut command = chromium::command(program, &home, dead_end.address());
        let (process, output, input) = Process::start(&mut command).map_err(failed)?;
        let mut devtools = DevTools::new(output, input);
        if devtools.ask(None, GetVersionParams::default()).await.is_err() {
            return Err(process.explain(format!("{} did not start", program.display())).await);
        }
        Ok(Self {
            _process: process,
            devtools,
            profiles: HashMap::new(),
            mint: Mint::new(start),
            proxy,
            told: BTreeSet::new(),
            _dead_end: dead_end,
        })
    }

    pub(super) async fn perform(
        &mut self,
        profile: &str,
        step: &Step,
        refs: &Refs,
    ) -> Result<View, Failure> {
        let target = self.target(profile, step).await?;
        self.devtools.watch = Watch::of(&target.session, &target.id);
        let view = self.act(&target, profile, step, refs).await;
        let mut watch = mem::take(&mut self.devtools.watch);
        for refusal in self.proxy.refused().into_iter().filter(|it| self.told.insert(it.clone())) {
            watch.note(format!("Not reached: {refusal}"));
        }
        match view {
            Ok(view) => Ok(View { notes: watch.notes, ..view }),
            Err(Failure::Refused(cause)) => {
                Err(Failure::Refused([vec![cause], watch.notes].concat().join("\n")))
            }
            Err(Failure::Silent) => {
                self.profiles.entry(profile.into()).and_modify(|it| it.tab = None);
                self.close_strays().await.and(Err(Failure::Silent))
            }
            Err(Failure::Ended) => Err(Failure::Ended),
        }
    }

    async fn act(
        &mut self,
        target: &Target,
        profile: &str,
        step: &Step,
        refs: &Refs,
    ) -> Result<View, Failure> {
        // This also answers what the page has asked since the last action, without this one's rights.
        self.close_strays().await?;
        self.devtools.watch.may_send = step.sends();
        let mut tab = Tab { devtools: &mut self.devtools, target };
        tab.perform(step).await?;
        let (url, title, lines) = tab.read().await?;
        let elements = lines.iter().filter_map(|it| it.element.clone());
        let tree = tree::render(&lines, &refs.renew(profile, elements, &mut self.mint));
        Ok(View { url, title, notes: Vec::new(), tree })
    }

    async fn target(&mut self, name: &str, step: &Step) -> Result<Target, Failure> {
        let context = match (self.profiles.get(name), step) {
            (Some(Profile { tab: Some(target), .. }), _) => return Ok(target.clone()),
            (Some(profile), Step::Open(_)) => profile.context.clone(),
            (None, Step::Open(_)) => self.new_context().await?,
            _ => {
                return Err(Failure::Refused(format!(
                    "the profile {name} has no page; navigate first"
                )));
            }
        };
        let target = Target::open(&mut self.devtools, &context).await?;
        self.profiles.insert(name.into(), Profile { context, tab: Some(target.clone()) });
        Ok(target)
    }

    async fn new_context(&mut self) -> Result<String, Failure> {
        if self.profiles.len() == MOST_PROFILES {
            return Err(Failure::Refused(format!("a task has at most {MOST_PROFILES} profiles")));
        }
        let create = CreateBrowserContextParams {
            proxy_server: Some(format!("http://{}", self.proxy.address())),
            proxy_bypass_list: Some("<-loopback>".into()),
            ..Default::default()
        };
        let context = text(&self.devtools.ask(None, create).await?["browserContextId"]);
        let mut downloads = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny);
        downloads.browser_context_id = Some(context.clone().into());
        self.devtools.ask(None, downloads).await?;
        Ok(context)
    }

    /// Closes the windows that pages have opened, and tabs that were given up.
    async fn close_strays(&mut self) -> Result<(), Failure> {
        let found = self.devtools.ask(None, GetTargetsParams::default()).await?;
        let all = found["targetInfos"].as_array().into_iter().flatten();
        let pages = all.filter(|it| it["type"] == "page").map(|it| text(&it["targetId"]));
        let mut strays = BTreeSet::from_iter(pages);
        for profile in self.profiles.values_mut() {
            // A page can close its own tab.
            profile.tab = profile.tab.take().filter(|tab| strays.remove(&tab.id));
        }
        for id in strays {
            // It may have closed itself by now.
            let _ = self.devtools.ask(None, CloseTargetParams::new(id)).await;
        }
        Ok(())
    }
}

impl View {
    /// A page that was sent where it may not go shows only the proxy's refusal, which is no result.
    pub(super) fn show(self, excerpt: Excerpt, context: &Context) -> Result<String, String> {
        let Self { url, title, notes, tree } = self;
        context.page(&url).map_err(|cause| format!("the page led elsewhere: {cause}"))?;
        let head = [vec![format!("{title:?} at {url}")], notes].concat().join("\n");
        Ok(format!("{head}\n\n{}", excerpt.of(&context.redact(&tree))?))
    }
}
