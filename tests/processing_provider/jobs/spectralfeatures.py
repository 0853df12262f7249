def job(site, run, folder):
    return {
        "INPUT": site["REFERENCE"],
        "RASTER": site["ORTHO"],
        "WAVELENGTHS": "660, 550, 470",
        "REFLECTANCE_SCALE": 255,
        "OUTPUT": "TEMPORARY_OUTPUT",
    }
