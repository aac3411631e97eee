#![allow(clippy::all, clippy::unwrap_used)]
use bundlefabric_pipeline::{skill::*, *};
use std::{fs, path::*, os::unix::fs::PermissionsExt};
fn rend(p:&Package, u:Purpose)->Result<Skill,SkillError>{
  let f=files_of(p.content())?.into_iter().map(|f|(f.clone(),match p.source(f){Source::Path(x)=>fs::read(x).unwrap().into(),Source::Bytes(b)=>b})).collect();
  render(p.content(),f,None,u)}
fn put(s:&Skill,d:PathBuf){for f in &s.files{let t=d.join(s.name.as_str()).join(f.path.as_str());fs::create_dir_all(t.parent().unwrap()).unwrap();fs::write(&t,&f.bytes).unwrap();fs::set_permissions(&t,fs::Permissions::from_mode(if f.executable{0o755}else{0o644})).unwrap();}}
fn main(){let a:Vec<String>=std::env::args().collect(); let tmp=Path::new("/tmp/skp/tmp"); let src=Path::new(&a[2]);
 match &*a[1]{
 "time"=>{let t=std::time::Instant::now();let f=find_bundles(src).unwrap();let e=t.elapsed();let (mut n,mut z)=(0,0);for b in &f{let p=Package::open(b,tmp).unwrap();n+=p.content().files().len();z+=p.content().size();}println!("{} skills {n} files {z} B find {e:?} all {:?}",f.len(),t.elapsed());}
 "one"=>{let d=tempfile::tempdir().unwrap();let r=d.path().join("x");fs::create_dir(&r).unwrap();fs::copy(src,r.join(&a[3])).unwrap();match Package::open(&r,tmp){Ok(p)=>println!("{:#?} {:?}",**p.content().manifest(),p.content().permissions()),Err(e)=>{eprintln!("{e}");std::process::exit(1)}}}
 "build"=>{let p=Sources::read(&[src.into()]).unwrap().package(&src.file_name().unwrap().to_str().unwrap().parse().unwrap(),&Default::default(),jiff::civil::date(2026,1,1)).unwrap();put(&rend(&p,Purpose::Export).unwrap(),Path::new(&a[3]).join("Export/b"));}
 _=>for (i,b) in find_bundles(src).unwrap().iter().enumerate(){match Package::open(b,tmp){Err(e)=>println!("{}\tERR\t{i}\t{e}",b.display()),Ok(p)=>for u in [Purpose::Install,Purpose::Export]{match rend(&p,u){Ok(s)=>{put(&s,Path::new(&a[3]).join(format!("{u:?}/{i}")));println!("{}\t{u:?}\t{i}\t{}\t{:?}",b.display(),s.name,s.repairs)},Err(e)=>println!("{}\tERR\t{i}\t{e}",b.display())}}}}
 }}
